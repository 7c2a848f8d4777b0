// What surrounds every page: navigation, search, and the state of the connection.

import { toasts } from "../parts/toast.js";
import { h } from "./dom.js";
import { clock } from "./format.js";
import { showKeys } from "./keys.js";
import { go, here, link } from "./links.js";
import { morph } from "./morph.js";
import { route, sections } from "./routes.js";
import { session } from "./session.js";
import { nextTheme, theme } from "./theme.js";
import { refresh, visit } from "./visit.js";

// live is whether pages refresh. failed is whether the last update did, and stale is its error if older data still shows.
// asOf is when the data that shows was read, and signedOut whether the node asks for a token.
export const shell = { live: true, failed: false, stale: null, asOf: null, signedOut: false };

export const main = h("main", { tabindex: -1 });

const side = h("aside.side");
const top = h("header.top");
document.body.append(h("button.skip", { onclick: () => main.focus() }, "Skip to the page"), side, h("div.content", top, main), toasts);

export function drawShell() {
  main.classList.toggle("stale", Boolean(shell.stale));
  morph(side, h("div", brand(), navigation(), settings()));
  morph(top, h("div", h("div.bar", searchBox(), h("div.status", access(), personal(), liveSwitch())), staleNote()));
}

function brand() {
  return h("a.brand", { href: "#/" }, h("img", { src: document.querySelector("link[rel=icon]").href, alt: "", width: 22, height: 22 }), "Baton");
}

function navigation() {
  const { section } = route(here());
  return h("nav", { "aria-label": "Sections" }, sections.map(([path, name]) => h("a", { href: "#/" + path, "aria-current": path === section && "page" }, name)));
}

function settings() {
  return h("div.settings",
    h("button.plain", { onclick: () => (nextTheme(), drawShell()) }, "Theme: ", theme()),
    h("button.plain.wide", { onclick: showKeys }, "Keyboard"),
    session.token && !shell.signedOut && h("button.plain", { onclick: signOut }, "Sign out"));
}

function signOut() {
  session.token = null;
  dispatchEvent(new Event("reopen"));
}

function searchBox() {
  const onsubmit = (event) => {
    event.preventDefault();
    go(link(["search"], { q: event.target.elements.q.value }));
    event.target.reset();
  };
  return h("form.search", { role: "search", onsubmit },
    h("input", { name: "q", type: "search", required: true, autocomplete: "off", placeholder: "Find an ID", "aria-label": "Find an instance, an entity or a correlation" }),
    h("kbd.wide", "/"));
}

function access() {
  return session.outline?.read_only && h("span.badge", { "data-key": "access", title: "This token can change nothing." }, "Read-only");
}

function personal() {
  const onclick = () => {
    visit.revealed = !visit.revealed;
    visit.loaded = new Map();
    refresh();
  };
  return visit.personal && h("button", { "data-key": "personal", onclick }, visit.revealed ? "Hide personal data" : "Show personal data");
}

function liveSwitch() {
  const onclick = () => {
    shell.live = !shell.live;
    drawShell();
    if (shell.live) refresh();
  };
  if (shell.failed && !shell.stale) return null;
  const [state, label] = shell.stale ? ["danger", "Stale"] : shell.live ? ["good", "Live"] : ["idle", "Frozen"];
  return h("button.plain", { "data-key": "live", onclick, title: shell.live ? "Stop refreshing" : "Refresh again" }, h("span.dot", { class: state }), label);
}

function staleNote() {
  if (!shell.stale && !shell.live && shell.asOf) return h("p.note.idle", `Frozen as of ${clock(shell.asOf)}.`);
  return shell.stale && h("p.note.danger", { role: "alert" }, shell.asOf && `This page is out of date: it is as of ${clock(shell.asOf)}. `, shell.stale.message, shell.live && " The console keeps trying.");
}
