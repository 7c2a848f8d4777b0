// Keyboard shortcuts. None changes anything.

import { modal } from "../parts/dialog.js";
import { h } from "./dom.js";
import { go } from "./links.js";
import { sections } from "./routes.js";

export function listenForKeys() {
  let previous;
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest?.("input, select, dialog")) return;
    const section = previous === "g" && sections.find(([, , key]) => key === event.key);
    const act = section ? () => go("#/" + section[0]) : shortcuts[event.key];
    previous = event.key;
    if (!act) return;
    event.preventDefault();
    act();
  });
}

const shortcuts = {
  "/": () => document.querySelector(".search input").focus(),
  "?": showKeys,
  j: () => step(1),
  k: () => step(-1),
};

// step moves the focus to the next or the previous row.
function step(by) {
  const rows = [...document.querySelectorAll("main :is(tbody tr, summary, a.row)")].filter((row) => row.checkVisibility());
  const stops = rows.map((row) => (row.matches("tr") ? row.querySelector("a") : row)).filter(Boolean);
  stops[Math.max(stops.indexOf(document.activeElement) + by, 0)]?.focus();
}

export function showKeys() {
  const line = (keys, does) => [h("dt", keys.map((key) => h("kbd", key))), h("dd", does)];
  const dialog = modal("Keyboard",
    h("dl.keys", line(["/"], "Find an ID"), line(["j", "k"], "Next or previous row"), sections.map(([, name, key]) => line(["g", key], name)), line(["?"], "This list")),
    h("div.buttons", h("button", { onclick: () => dialog.close() }, "Close")));
}
