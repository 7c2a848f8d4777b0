// Labelled controls, and forms whose values live in the link.

import { h } from "../core/dom.js";
import { go, here, link } from "../core/links.js";

export const valuesOf = (form) => Object.fromEntries(new FormData(form));

export const field = (label, attributes, hint) => h("label.field", h("span", label), h("input", { autocomplete: "off", ...attributes }), hint && h("small", hint));

export const checkbox = (label, attributes) => h("label.check", h("input", { type: "checkbox", ...attributes }), h("span", label));

// choice takes options as [value, text].
export function choice(label, name, chosen, options, attributes) {
  const option = ([value, text]) => h("option", { value, "data-key": value, selected: String(value) === (chosen ?? "") }, text);
  return h("label.field", h("span", label), h("select", { name, ...attributes }, options.map(option)));
}

// filters goes to the link of its values, on Enter or as soon as a choice changes.
export function filters(...controls) {
  const apply = (form) => go(link(here().segments, valuesOf(form)));
  const onsubmit = (event) => {
    event.preventDefault();
    apply(event.target);
  };
  const onchange = (event) => event.target.matches("select") && apply(event.currentTarget);
  return h("form.filters", { "data-key": "filters", onsubmit, onchange }, controls, h("button", { hidden: true }));
}
