// Says what came of an action. A failure stays until it is closed.

import { h } from "../core/dom.js";

export const toasts = h("div.toasts", { role: "status" });

export function toast(text, { failed } = {}) {
  const element = h("div.toast", { class: failed && "danger" }, h("span", text), h("button.plain", { onclick: () => element.remove() }, "Close"));
  toasts.append(element);
  if (!failed) setTimeout(() => element.remove(), 6000);
}
