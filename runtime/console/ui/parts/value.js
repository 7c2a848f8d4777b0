// Shows states and payloads.

import { erased, masked } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { disclosure } from "./layout.js";

// Beyond this many characters, the rest of a value is shown on request and without colour.
const shownAtOnce = 6000;

const tokens = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/;

const markers = /("\[(?:personal|erased)\]")/;

function coloured(token, i) {
  if (i % 2 === 0) return token;
  if (token === `"${masked}"`) return h("span.masked", { title: "Personal data, which is masked" }, "••••••");
  if (token === `"${erased}"`) return h("span.masked", { title: "Personal data that has been erased" }, "erased");
  return h(token.endsWith(":") ? "span.name" : token.startsWith('"') ? "span.text" : "span.number", token);
}

// value shows JSON in full. key names it within the page.
export function value(key, json) {
  const text = JSON.stringify(json, null, 2) ?? "null";
  const cut = text.length > shownAtOnce ? Math.max(text.lastIndexOf("\n", shownAtOnce), shownAtOnce / 2) : text.length;
  return h("div.value",
    h("pre", { tabindex: 0 }, text.slice(0, cut).split(tokens).map(coloured)),
    cut < text.length && h("div.more", disclosure(key, `${count(text.length - cut)} more characters`, () => h("pre", { tabindex: 0 }, text.slice(cut)))));
}

// inline shows the beginning of JSON on one line.
export function inline(json, length = 160) {
  const text = JSON.stringify(json) ?? "";
  return h("code.inline", text.slice(0, length).split(markers).map(coloured), text.length > length && "…");
}

// payloadOf returns a message's JSON, or says why it has none.
export const payloadOf = (message) => (message.data_base64 ? { protobuf_base64: message.data_base64 } : message.data);
