// One entity, with its state as of any point, and any other stream.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, localTime } from "../core/format.js";
import { changed, go, link } from "../core/links.js";
import { once } from "../core/visit.js";
import { field, valuesOf } from "../parts/form.js";
import { card, empty, page } from "../parts/layout.js";
import { badge } from "../parts/marks.js";
import { loadRecords, timeline } from "../parts/timeline.js";
import { value } from "../parts/value.js";

// lasting turns an error that asking again would not mend into an answer.
const lasting = (error) => (/^(not_found|conflict|invalid)/.test(error.code) ? { error } : Promise.reject(error));

export async function entity(query, kind, id) {
  const past = query.time ? { time: query.time } : query.seq && { seq: query.seq };
  const read = () => get(["entities", kind, id], past || {});
  // A point that has no state leaves the rest of the page standing.
  const state = past ? once("past", () => read().catch(lasting)) : read();
  const [loaded, records] = await Promise.all([state, loadRecords(kind, id, query)]);
  const stateAfter = (turn) => h("a", { href: changed({ seq: turn.at(-1).seq, at: turn[0].seq, time: null, after: null }), title: "The state after this turn" }, "State");
  return page({ title: id, trail: [["Entities", link(["entities"])], [kind, link(["entities"], { kind })]], badges: past && badge("in the past", "warn") },
    h("div.split", { "data-key": "split" },
      h("div.stack.aside-first.sticky", stateCard(loaded, past), card("Look back", lookBack(past || {}))),
      timeline("Events", records, query, stateAfter)));
}

function stateCard({ seq, state, error }, past) {
  const aside = [seq && `as of #${count(seq)}`, past && h("a", { href: changed({ seq: null, time: null, at: null }) }, "Show the present")];
  return card({ title: "State", aside }, error ? empty("No state at this point", error.message) : value("state", state));
}

function lookBack({ seq, time }) {
  const form = (control, query) => h("form.inline-form", {
    onsubmit: (event) => {
      event.preventDefault();
      go(changed({ seq: null, time: null, at: null, after: null, ...query(valuesOf(event.target)) }));
    },
  }, control, h("button", "Show"));
  return h("div.fields",
    form(field("After event #", { name: "seq", type: "number", min: 1, required: true, value: seq }), ({ seq }) => ({ seq, at: seq })),
    form(field("At a time, in your zone", { name: "time", type: "datetime-local", step: 1, required: true, value: time && localTime(new Date(time)) }), ({ time }) => ({ time: new Date(time).toISOString() })));
}

export async function stream(query, name, id) {
  return page({ title: `${name}/${id}`, about: "A stream of published events." }, timeline("Events", await loadRecords(name, id, query), query));
}
