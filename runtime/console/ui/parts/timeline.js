// A page of a stream's records, turn by turn, with each handoff marked.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, day, exactClock } from "../core/format.js";
import { changed, link } from "../core/links.js";
import { choice, field, filters } from "./form.js";
import { card, empty, pager } from "./layout.js";
import { version } from "./marks.js";
import { recordRow } from "./record.js";

// The records shown beyond the one that a link marks, so that its turn is whole.
const context = 20;

// loadRecords reads the page that a link's order, after and at choose.
export function loadRecords(name, id, { order = "desc", after, at }) {
  const around = Number(at) > 0 ? (order === "desc" ? Number(at) + context : Math.max(Number(at) - context, 0)) : null;
  return get(["streams", name, id], { order, after: after ?? around, limit: 50 });
}

// turnsOf groups records, oldest first. A handoff's two turns count as one.
function turnsOf(records) {
  const turns = [];
  for (const record of records.toSorted((a, b) => a.seq - b.seq)) {
    if (turns.length === 0 || (record.starts_turn && record.type !== "baton.TakeoverCompleted")) turns.push([]);
    turns.at(-1).push(record);
  }
  return turns;
}

function handoffBanner(turn) {
  const data = (type) => turn.find((r) => r.type === "baton." + type)?.data;
  const [left, requested, completed] = [data("EndYourselfDueToTakeover"), data("TakeoverRequested"), data("TakeoverCompleted")];
  const from = left?.version ?? completed?.version ?? turn[0].version;
  const to = requested?.version ?? (completed && turn.at(-1).version);
  return h("p.banner", h("strong", completed?.restored ? "Rolled back" : "Taken over"), " from ", version(from), to && [" to ", version(to)],
    left?.rollout && [" by ", h("a", { href: link(["rollouts", left.rollout]) }, left.rollout)]);
}

function turnItem(turn, at, extra) {
  const [first] = turn;
  const handoff = first.kind === "Takeover";
  const marked = turn.some((r) => r.seq === at);
  return h("li.turn" + (marked ? ".marked" : ""), { "data-key": first.seq, class: handoff ? "handoff" : first.kind === "Parked" && "parked" },
    h("div.when",
      h("time", { datetime: first.time }, exactClock(new Date(first.time))),
      h("span", h("a", { href: changed({ at: first.seq, after: null }), title: "Link to this record" }, "#" + count(first.seq)), first.version && !handoff && version(first.version))),
    h("div.records", { class: first.version > 0 && !handoff && "step" }, handoff && handoffBanner(turn), turn.map((r) => recordRow("record " + r.seq, r))),
    h("div.links", extra?.(turn), h("a", { href: link(["correlations", first.correlation_id]), title: "What caused this, and what followed" }, "Graph")));
}

// timeline takes extra, which returns more links for a turn.
export function timeline(title, { records, next }, { order = "desc", at }, extra) {
  const turns = order === "desc" ? turnsOf(records).reverse() : turnsOf(records);
  const dayOf = (turn) => turn && day(new Date(turn[0].time));
  const items = turns.map((turn, i) => [
    dayOf(turn) !== dayOf(turns[i - 1]) && h("li.day", dayOf(turn)),
    turnItem(turn, Number(at), extra),
  ]);
  const aside = filters(
    field("Go to #", { name: "at", type: "number", min: 1, value: at }),
    choice("Order", "order", order, [["desc", "Newest first"], ["asc", "Oldest first"]]));
  return card({ title, aside },
    turns.length > 0 ? h("ol.timeline", items) : empty("No records here", "Nothing has been recorded at this point of the stream, or it has been removed."),
    pager(next));
}
