// What an instance waits for and holds. A card that would be empty is left out.

import { h } from "../core/dom.js";
import { count, counted, localTime } from "../core/format.js";
import { instanceLink } from "../core/links.js";
import { action } from "./action.js";
import { field } from "./form.js";
import { card, shortened } from "./layout.js";
import { ago, badge, id, quiet } from "./marks.js";
import { recordRow } from "./record.js";

// pendingCards takes act, which posts an action on the instance.
export function pendingCards(it, act) {
  const list = (title, items, item) => items.length > 0 && card({ title, aside: count(items.length) }, shortened(title, items, (some) => some.map(item)));
  return [
    list("Open calls", it.calls, call),
    list("Timers", it.timers, (t) => timer(t, act)),
    list("Held messages", [...it.held.entries()], ([i, message]) => recordRow("held " + i, message, i === it.parked_on && badge("parked on", "warn"))),
    list("Children", it.children, (child) => h("div.item", id(`${child.name}/${child.id}`, instanceLink(child)))),
    list("Claims", it.claims, (claim) => h("div.item", quiet(claim.key), id(claim.value))),
  ];
}

const named = ({ name, tag }) => h("span.what", name, tag && [" ", quiet(id(tag))]);

function call(c) {
  const state = c.stopped ? badge("stopped") : c.in_flight ? badge("in flight", "info") : c.last_error ? badge("retrying", "warn") : badge("waiting");
  return h("div.item",
    named(c), state,
    h("p.quiet", counted(c.attempts, "attempt"), c.next_attempt && [", next ", ago(c.next_attempt)], c.fired && ", fired"),
    c.last_error && h("p.error", c.last_error),
    h("p.quiet", { title: "Its idempotency key" }, id(c.idempotency_key)));
}

function timer(t, act) {
  const move = action("Move", {
    ask: {
      title: `Move the timer ${t.name}?`,
      text: "A time in the past fires it at once, which cannot be undone.",
      fields: field("New deadline, in your time zone", { name: "due", type: "datetime-local", step: 1, required: true, value: localTime(new Date(t.due)) }),
    },
    run: ({ due }) => act("move-timer", { name: t.name, tag: t.tag, due: new Date(due).toISOString() }).then(() => "Moved the timer."),
  });
  return h("div.item", { "data-key": `${t.name}/${t.tag}` }, named(t), quiet(ago(t.due)), move);
}
