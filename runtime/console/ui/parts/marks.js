// Small things that look the same on every page: statuses, versions, times, IDs and counts.

import { h } from "../core/dom.js";
import { clock, count, day, duration } from "../core/format.js";
import { now } from "../core/session.js";

const tones = {
  running: "info", parked: "warn", paused: "warn", failed: "danger", done: "good",
  up: "good", down: "danger", draining: "warn", starting: "info",
};

export const badge = (text, tone) => h("span.badge", { class: tone }, text);

export const status = (name) => badge(name.replaceAll("_", " "), tones[name]);

export const version = (number) => h("span.version", "v" + number);

// spaced marks the white space at either end of a text, which would not show.
export const spaced = (text) => String(text).split(/(^\s+|(?<!\s)\s+$)/).map((part, i) => (i % 2 ? h("span.space", { title: "White space" }, part) : part));

export const id = (text, href) => h(href ? "a.id" : "span.id", { href }, spaced(text ?? ""));

export const quiet = (...children) => h("span.quiet", children);

// ago shows a time by its distance from now, and exactly when pointed at.
export function ago(time) {
  if (!time) return null;
  const date = new Date(time);
  const ms = now() - date;
  const text = Math.abs(ms) < 1000 ? "now" : ms > 0 ? `${duration(ms)} ago` : `in ${duration(-ms)}`;
  return h("time", { datetime: time, title: `${day(date)} ${clock(date)}` }, text);
}

// figure is a count that leads to what it counts, unless that is nothing.
export const figure = (n, href, tone) => (n === 0 ? quiet("0") : h(href ? "a.figure" : "span.figure", { href, class: tone }, count(n)));
