// The frames that pages are made of.

import { h } from "../core/dom.js";
import { changed, here } from "../core/links.js";
import { visit } from "../core/visit.js";
import { spaced } from "./marks.js";

// page takes a trail of [text, href], and every, the milliseconds between refreshes.
export function page({ title, trail = [], badges, about, actions, every }, ...children) {
  return h("div.page", { "data-title": title, "data-every": every },
    h("div.heading", { "data-key": "heading" },
      h("div.titles",
        trail.length > 0 && h("nav.trail", { "aria-label": "Trail" }, trail.map(([text, href]) => h("a", { href }, text))),
        h("div.title", h("h1", spaced(title)), badges),
        about && h("p.about", about)),
      h("div.actions", actions)),
    children);
}

// card takes a title, or {title, aside}.
export function card(head, ...children) {
  const { title, aside } = typeof head === "string" ? { title: head } : head;
  return h("section.card", { "data-key": title }, h("header", h("h2", title), h("div.aside", aside)), children);
}

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

export const note = (tone, ...children) => h("p.note", { class: tone }, children);

export const foot = (...children) => h("p.foot", children);

export const tiles = (...children) => h("div.tiles", { "data-key": "tiles" }, children);

export function tile(label, value, { href, tone, extra } = {}) {
  return h(href ? "a.tile" : "div.tile", { href, class: tone }, h("span", label), h("div", h("strong", value), extra));
}

// facts takes [name, value], and leaves out those with no value.
export const facts = (...pairs) => h("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]));

// table takes columns as [heading, cell, classes]. The class "wide" hides a column on a narrow screen.
export function table(rows, key, ...columns) {
  const cell = (tag, classes, content) => h([tag, ...(classes?.split(" ") ?? [])].join("."), content);
  return h("div.scroll", h("table",
    h("thead", h("tr", columns.map(([heading, , classes]) => cell("th", classes, heading)))),
    h("tbody", rows.map((row, i) => h("tr", { "data-key": key(row, i) }, columns.map(([, of, classes]) => cell("td", classes, of(row))))))));
}

// pager leads on from a page of a list. The browser's Back returns.
export function pager(next) {
  const { after } = here().query;
  return Boolean(next || after) && h("nav.pager", { "aria-label": "Pages" },
    after && h("a.button", { href: changed({ after: null }) }, "First page"),
    next && h("a.button", { href: changed({ after: next, at: null }) }, "Next page"));
}

// disclosure builds its body only once it is open, and stays open through a refresh.
export function disclosure(key, summary, body) {
  const ontoggle = ({ currentTarget: details }) => {
    if (!details.open) return void visit.open.delete(key);
    visit.open.add(key);
    if (details.children.length === 1) details.append(body());
  };
  const open = visit.open.has(key);
  return h("details", { "data-key": key, open, ontoggle }, h("summary", summary), open && body());
}

// shortened shows the first few of a long list, and the rest on request.
export function shortened(key, items, show, few = 8) {
  if (items.length <= few + 2) return show(items);
  return [show(items.slice(0, few)), h("div.more", disclosure(key, `${items.length - few} more`, () => h("div", show(items.slice(few)))))];
}
