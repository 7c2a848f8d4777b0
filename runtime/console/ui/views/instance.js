// One instance: why it is stuck, its timeline, its state and what it waits for.

import { get, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { instanceLink, link } from "../core/links.js";
import { action } from "../parts/action.js";
import { nameOf } from "../parts/kinds.js";
import { card, facts, foot, note, page } from "../parts/layout.js";
import { ago, id, status, version } from "../parts/marks.js";
import { pendingCards } from "../parts/pending.js";
import { loadRecords, timeline } from "../parts/timeline.js";
import { inline, payloadOf, value } from "../parts/value.js";

export async function instance(query, name, key) {
  const [it, records] = await Promise.all([get(["instances", name, key], { unstarted: true }), loadRecords(name, key, query)]);
  const act = (verb, body) => post(["instances", name, key, "actions", verb], body);
  return page({
    title: key,
    trail: [["Instances", link(["instances"])], [it.process, link(["instances"], { process: it.process })]],
    badges: [it.version > 0 && version(it.version), status(it.failure ? "failed" : it.status)],
    actions: actions(it, act),
  },
  notes(it),
  h("div.split", { "data-key": "split" },
    h("div.stack.aside-first", pendingCards(it, act), stateCard(it), card("Details", details(it))),
    timeline("Timeline", records, query)));
}

function actions(it, act) {
  const parked = it.status === "parked";
  const input = it.held[it.parked_on];
  return [
    parked && action("Retry", { tone: "primary", run: () => act("resume").then(() => "Offered the input again. If it fails again, the instance parks again.") }),
    parked && action("Skip input", {
      tone: "danger",
      ask: {
        title: `Skip ${input ? inputName(input) : "the input"}?`,
        text: "The instance goes on as if it had never come. The history keeps it, but it cannot be offered again.",
        fields: input && payloadOf(input) !== undefined && value("skipped", payloadOf(input)),
      },
      run: () => act("skip", { seq: it.seq }).then(() => "Skipped the input."),
    }),
    (parked || it.status === "running") && action("Terminate", {
      tone: "danger",
      ask: { title: `Terminate ${it.id}?`, text: "It ends at once and for good. No rule runs, so nothing that it has done is compensated." },
      run: () => act("terminate").then(() => "Terminated the instance."),
    }),
  ];
}

const inputName = (input) => [nameOf(input) ?? input.kind, input.tag].filter(Boolean).join(" ");

function notes(it) {
  const input = it.held[it.parked_on];
  return h("div.stack", { "data-key": "notes" },
    it.parking && note("warn", h("strong", "Parked: "), it.parking,
      input && [h("br"), h("strong", "On the input: "), inputName(input), " ", inline(payloadOf(input), 400)]),
    it.failure && note("danger", h("strong", "Failed: "), `${it.failure.detail} (${it.failure.code})`),
    it.stayed && note("info", h("strong", "Stayed on this version: "), it.stayed),
    it.status === "not_started" && note("info", "It has not started. Its held events wait for the message that starts it. Those that have expired are under ",
      h("a", { href: link(["problems"], { kind: "unmatched" }) }, "Problems"), "."),
    it.cut && note("info", "Only the first 1,000 of its timers, calls, claims, held messages or children are shown."));
}

function stateCard(it) {
  return card("State", it.state === null ? foot("It has no state that this build can show.") : value("state", it.state));
}

function details(it) {
  return facts(
    ["Process", h("a", { href: link(["processes", it.process]) }, it.process)],
    ["Started", ago(it.started)],
    ["Ended", ago(it.ended)],
    ["Records", count(it.seq)],
    ["Moved by", it.moved_by && h("a", { href: link(["rollouts", it.moved_by]) }, it.moved_by)],
    ["Parent", it.parent && id(`${it.parent.name}/${it.parent.id}`, instanceLink(it.parent))],
    ["Unanswered commands", it.unanswered && count(it.unanswered)],
    ["Late messages", it.late && count(it.late)]);
}
