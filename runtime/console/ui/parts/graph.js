// Draws a correlation: a lane for each stream, a row for each record, and a line from each cause to its effect.

import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { recordLink } from "../core/links.js";
import { recordLine } from "./record.js";

// The row's height is also in the style sheet.
const rowHeight = 32;
const laneWidth = 18;
const maxLanes = 6;

const streamOf = ({ stream }) => `${stream.name}/${stream.id}`;

export const streamsOf = (records) => [...new Set(records.map(streamOf))];

// edge leaves the cause's lane at once, and runs down the effect's.
function edge(from, to) {
  const bend = from.y + rowHeight;
  const d = from.x === to.x ? `M${from.x},${from.y} V${to.y}` : `M${from.x},${from.y} C${from.x},${bend - 8} ${to.x},${from.y + 8} ${to.x},${bend} V${to.y}`;
  return h("path", { d, class: to.lane });
}

function since(first, record) {
  const ms = Date.parse(record.time) - Date.parse(first.time);
  return "+" + (ms < 2000 ? `${Math.max(ms, 0)} ms` : duration(ms));
}

export function graph(records) {
  const streams = streamsOf(records);
  const points = new Map(records.map((record, row) => {
    const lane = streams.indexOf(streamOf(record)) % maxLanes;
    return [record.id, { x: (lane + 0.5) * laneWidth, y: (row + 0.5) * rowHeight, lane: "lane" + lane }];
  }));
  const edges = records.map((r) => points.has(r.causation_id) && edge(points.get(r.causation_id), points.get(r.id)));
  const dots = records.map((r) => {
    const { x, y, lane } = points.get(r.id);
    return h(r.starts_turn ? "circle.input" : "circle", { cx: x, cy: y, r: r.starts_turn ? 4.5 : 3, class: lane });
  });
  const row = (r) => h("a.row", { href: recordLink(r), "data-key": r.id },
    h("span.stream", { class: points.get(r.id).lane }, r.starts_turn && streamOf(r)),
    h("div.record", recordLine(r)),
    h("span.quiet.wide", r.starts_turn && since(records[0], r)));
  return h("div.scroll", h("div.graph",
    h("svg", { width: Math.min(streams.length, maxLanes) * laneWidth, height: records.length * rowHeight, "aria-hidden": "true" }, edges, dots),
    h("div.rows", records.map(row))));
}
