// Problems by cause, with retry, skip and dismiss.

import { get, postEach } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, counted } from "../core/format.js";
import { instanceLink, link } from "../core/links.js";
import { action } from "../parts/action.js";
import { causePlace, failingBadge, failingPlace, heldCaveat, kindOf } from "../parts/causes.js";
import { choice, filters } from "../parts/form.js";
import { disclosure, empty, foot, note, page } from "../parts/layout.js";
import { ago, badge, id, quiet } from "../parts/marks.js";
import { placed } from "../parts/places.js";
import { payloadOf, value } from "../parts/value.js";

export async function problems({ kind, process }) {
  const { causes, failing, parked, cut } = await get(["problems", "causes"]);
  const shown = causes.filter((c) => (!kind || c.kind === kind) && (!process || c.process === process));
  const places = placed(shown);
  const retrying = failing.filter((f) => !kind && (!process || f.process === process));
  const options = (chosen, of) => [...new Set([...causes.map(of), chosen].filter(Boolean))].sort();
  return page({ title: "Problems", about: "Nothing here is lost: each problem stays until it is retried, skipped or dismissed." },
    (causes.length > 0 || kind || process) && filters(
      choice("Kind", "kind", kind, [["", "All"], ...options(kind, (c) => c.kind).map((kind) => [kind, kindOf({ kind }).name])]),
      choice("Process", "process", process, [["", "All"], ...options(process, (c) => c.process).map((name) => [name, name])])),
    cut && note("warn", `There are more problems than these counts show, with ${counted(parked, "instance")} parked in all. The rest appear as these are mended.`),
    shown.length > 0 && places.map(causeCard),
    retrying.map(failingCard),
    shown.length + retrying.length === 0 && h("section.card", causes.length + failing.length === 0
      ? empty("Nothing is stuck", "Parked instances, unmatched events and failed calls appear here, grouped by cause. ", heldCaveat)
      : empty("No problem of this sort", h("a", { href: link(["problems"]) }, "Show all problems"), ".")));
}

function causeCard({ cause, gone }, place) {
  const { name, tone, advice } = kindOf(cause);
  return h("section.card.problem", { "data-key": "cause " + place, class: gone && "gone", inert: gone },
    h("header",
      h("div",
        h("h2", cause.reason),
        h("p", gone ? badge("no longer listed") : badge(`${count(cause.count)} ${name}`, tone), causePlace(cause), quiet("first ", ago(cause.first), cause.count > 1 && [", last ", ago(cause.last)]))),
      h("div.actions", actions(cause, cause.members, cause.count > 1 ? ` ${count(cause.count)}` : ""))),
    cause.examples.toReversed().slice(0, 5).map((problem) => example(cause, problem)),
    foot(advice, cause.count > 5 && " These are the latest five. ",
      cause.count > 5 && cause.kind === "parked" && h("a", { href: link(["instances"], { process: cause.process, version: cause.version, status: "parked" }) }, "List the parked instances")));
}

function failingCard(f) {
  return h("section.card.problem", { "data-key": `${f.process} ${f.call}` },
    h("header", h("div", h("h2", f.last_error), h("p", failingBadge(f), failingPlace(f), quiet(`up to ${counted(f.attempts, "attempt")} so far`)))),
    h("div.ids", f.ids.map((key) => h("a.row.id", { href: instanceLink({ name: f.process, id: key }) }, key))),
    foot("These calls are retried by themselves, with backoff. Mend the service, and they go on."));
}

function example(cause, problem) {
  const { stream, message } = problem;
  const isInstance = stream.id && cause.kind !== "failed_schedule";
  const summary = h("div.record", id(stream.id || `${message.name} = ${message.tag}`), h("span.reason.quiet", problem.reason), quiet(ago(problem.since)));
  return disclosure("problem " + problem.id, summary, () => h("div.opened",
    h("pre.error", problem.reason),
    payloadOf(message) !== undefined && value("payload " + problem.id, payloadOf(message)),
    h("div.actions",
      isInstance && h("a.button", { href: instanceLink(stream) }, "Open the instance"),
      message.correlation_id && h("a.button", { href: link(["correlations", message.correlation_id]) }, "Graph"),
      actions(cause, cause.members.filter((m) => m.problem === problem.id), " this one"))));
}

// actions acts on the members as the page showed them, so a problem that came since is left alone.
function actions(cause, members, which) {
  const ids = members.map((m) => m.problem);
  const what = counted(members.length, cause.kind === "parked" ? "instance" : "problem");
  const does = (segments, member, items, said) => () => postEach(segments, member, items).then(() => said);
  const retry = action("Retry" + which, { run: does(["problems", "retry"], "ids", ids, `Retried ${what}. What fails again is listed again.`) });
  const skip = () => action("Skip" + which, {
    tone: "danger",
    ask: { title: `Skip ${cause.message} in ${what}?`, text: "Each goes on as if the input had never come. The history keeps it, but it cannot be offered again." },
    run: does(["processes", cause.process, "skip"], "instances", members.map(({ id, seq }) => ({ id, seq })), `Skipped the input of ${what}.`),
  });
  const dismiss = () => action("Dismiss" + which, {
    tone: "danger",
    ask: { title: `Dismiss ${what}?`, text: "This deletes the messages in them for good." },
    run: does(["problems", "dismiss"], "ids", ids, `Dismissed ${what}.`),
  });
  return [cause.kind !== "late_success" && retry, cause.kind === "parked" ? skip() : dismiss()];
}
