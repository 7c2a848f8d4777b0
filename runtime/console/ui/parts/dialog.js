// Modal dialogs. The browser keeps the focus inside one, and closes it on Escape.

import { h } from "../core/dom.js";

export function modal(title, ...children) {
  const dialog = h("dialog", { "aria-labelledby": "dialog-title" }, h("h2", { id: "dialog-title" }, title), children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
