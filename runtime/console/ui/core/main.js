// Shows the page of the present link, and keeps it up to date.

import { failure } from "../views/failure.js";
import { signIn } from "../views/signin.js";
import { get } from "./api.js";
import { h } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { here } from "./links.js";
import { morph } from "./morph.js";
import { route } from "./routes.js";
import { session } from "./session.js";
import { drawShell, main, shell } from "./shell.js";
import { beginVisit } from "./visit.js";

// A page refreshes this long after its last answer, or less often if that was slow.
const interval = 2000;

// An answer that takes this long is said to be slow.
const patience = 5000;

// The page of the previous link shows for no longer than this.
const lingering = 500;

let latest = 0;
let timer;
// Whether main has data for the present link.
let shown = false;
// The name of the control that had the focus when the link changed.
let focused;

async function loadOutline() {
  session.outline = await get(["outline"]);
  session.skew = Date.parse(session.outline.now) - Date.now();
}

async function update() {
  clearTimeout(timer);
  const turn = ++latest;
  const began = performance.now();
  const { load } = route(here());
  const watchdog = setTimeout(() => turn === latest && saySlow(), patience);
  let page, error;
  try {
    if (!session.outline || shell.failed) await loadOutline(); // The node may have come back with another build.
    page = await load();
  } catch (e) {
    if (!e.code) reportError(e);
    error = e;
  }
  clearTimeout(watchdog);
  if (turn !== latest) return;
  draw(page, error);
  if (error?.code === "unauthenticated") return;
  timer = setTimeout(tick, Math.max(Number(page?.dataset.every ?? interval), 5 * (performance.now() - began)));
}

function saySlow() {
  shell.stale = { message: "The node is slow to answer. The Cluster page may say why." };
  drawShell();
}

function tick() {
  if (shell.live && !document.hidden) update();
}

// draw keeps the last data through a failed refresh, and says that it is stale.
function draw(page, error) {
  const signedOut = error?.code === "unauthenticated";
  shell.failed = Boolean(error);
  shell.signedOut = signedOut;
  shell.stale = shown && !signedOut ? error : null;
  if (!shell.stale) {
    const arriving = main.ariaBusy;
    page ??= signedOut ? signIn() : failure(error);
    if (arriving) main.replaceChildren(page);
    else morph(main, h("div", page));
    main.ariaBusy = null;
    document.title = `${page.dataset.title} · Baton`;
    shown = !error;
    shell.asOf = shown ? new Date() : null;
    if (arriving) arrive(signedOut);
  }
  drawShell();
}

// arrive puts the focus where it was if that is still a control of the page, as after a change of filter.
function arrive(signedOut) {
  const target = main.querySelector(signedOut ? "input" : `[name="${CSS.escape(focused ?? "")}"]`);
  (target ?? main).focus({ preventScroll: true });
  const marked = main.querySelector(".marked");
  if (marked) marked.scrollIntoView({ block: "nearest" });
  else scrollTo(0, 0);
}

function open() {
  focused = main.contains(document.activeElement) ? document.activeElement.name : null;
  document.querySelector("dialog")?.close();
  beginVisit();
  shown = false;
  shell.stale = shell.asOf = null;
  main.ariaBusy = "true";
  setTimeout(() => main.ariaBusy && main.replaceChildren(), lingering);
  drawShell();
  update();
}

addEventListener("hashchange", open);
addEventListener("refresh", update);
addEventListener("reopen", open);
document.addEventListener("visibilitychange", tick);
listenForKeys();
open();
