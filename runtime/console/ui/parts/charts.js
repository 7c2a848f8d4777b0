// Bars and lines. The node keeps no series, so a line shows what this tab has seen.

import { h } from "../core/dom.js";
import { clock, count, sum } from "../core/format.js";

const series = new Map();
const kept = 600;

// track adds a point to a named series, and returns its points as [time, value].
export function track(name, value, time = Date.now()) {
  const points = [...(series.get(name) ?? []), [time, value]];
  series.set(name, points.length > kept ? points.filter((_, i) => i % 2 === 0 || i === kept) : points);
  return points;
}

export const tracked = (name) => series.get(name) ?? [];

const stretched = (name, label, ...children) => h(name, { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, children);

// bar shows parts of a whole, each as [amount, tone, name]. A part that is not zero is always wide enough to see.
export function bar(parts, whole = sum(parts, ([amount]) => amount)) {
  const shown = parts.filter(([amount]) => amount > 0).map(([amount, tone]) => [Math.max((100 * amount) / whole, 1), tone]);
  const scale = 100 / Math.max(sum(shown, ([width]) => width), 100);
  const rects = shown.map(([width, tone], i) => h("rect", { class: tone, x: scale * sum(shown.slice(0, i), ([w]) => w), width: scale * width, height: 100 }));
  return stretched("svg.meter", parts.map(([amount, , name]) => `${count(amount)} ${name}`).join(", "), rects);
}

function area(points, top) {
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const line = points.map(([time, value]) => `${(100 * (time - first)) / (last - first || 1)},${98 - (96 * value) / (top || 1)}`).join(" L");
  return [h("path.area", { d: `M0,100 L${line} L100,100 Z` }), h("path.line", { d: "M" + line })];
}

// sparkline shows the last two minutes.
export function sparkline(points) {
  const recent = points.filter(([time]) => time > Date.now() - 120e3);
  return stretched("svg.sparkline", "The last two minutes", recent.length > 1 && area(recent, 1.2 * Math.max(...recent.map(([, value]) => value))));
}

// chart shows a count over time, up to top.
export function chart(label, points, top) {
  return h("figure.chart",
    h("div.y", h("span", count(top)), h("span", "0")),
    stretched("svg", label, [2, 50, 98].map((y) => h("line", { x1: 0, x2: 100, y1: y, y2: y })), area(points, top)),
    h("div.x", h("span", clock(new Date(points[0][0]))), h("span", clock(new Date(points.at(-1)[0])))));
}
