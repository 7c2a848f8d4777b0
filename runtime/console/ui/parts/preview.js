// What a plan would do: a sample at once, with state diffs, and counts for every instance on request.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, counted } from "../core/format.js";
import { instanceLink } from "../core/links.js";
import { session } from "../core/session.js";
import { later, once, refresh, visit } from "../core/visit.js";
import { diff } from "./diff.js";
import { card, disclosure, empty, facts, note, shortened, table, tile, tiles } from "./layout.js";
import { badge, id } from "./marks.js";
import { recordLine } from "./record.js";
import { inline, value } from "./value.js";

// The sample is this many of the oldest, the newest and the parked.
const each = 40;

async function sample(plan) {
  const list = (status, order) => get(["instances"], { process: plan.process, version: plan.from, status, order, limit: each });
  const pages = await Promise.all([list("running", "asc"), list("running", "desc"), list("parked", "desc")]);
  const ids = [...new Set(pages.flatMap((page) => page.instances.map((i) => i.id)))];
  return ids.length > 0 ? get(["rollouts"], {}, { ...plan, ids, preview: true }) : null;
}

export async function preview(plan, live) {
  if (session.outline.read_only) return card("Preview", empty("A preview needs the full token", "It runs the plan's code. Sign out, and sign in with the full token."));
  const some = await once("sample", () => sample(plan));
  if (!some) {
    visit.loaded.delete("sample");
    return card("Preview", empty("Nothing to move", `No instance is live on v${plan.from}.`));
  }
  const all = visit.open.has("all") ? later("all", () => get(["rollouts"], { limit: 1 }, { ...plan, preview: true })) : null;
  const { moved, stayed, reasons } = all?.value ?? some;
  const results = some.results.toSorted((a, b) => Boolean(b.reason) - Boolean(a.reason));
  return h("div.stack", { "data-key": "preview" },
    tiles(tile("Previewed", count(moved + stayed)), tile("Would move", count(moved)), tile("Would stay", count(stayed), { tone: stayed > 0 && "warn" })),
    some.results.length < live && coverage(all, live),
    stayed > 0 && card("Why they would stay", shortened("reasons", Object.entries(reasons).sort((a, b) => b[1] - a[1]).slice(0, 200), reasonsTable)),
    examples("Would move", plan, results.filter((r) => !r.reason)),
    examples("Would stay", plan, results.filter((r) => r.reason)));
}

function coverage(all, live) {
  if (all?.value) return note("good", "The counts cover every instance. The examples are from the sample.");
  if (all && !all.error) return note("info", `Previewing all ${counted(live, "instance")}…`);
  const onclick = () => {
    visit.open.add("all");
    visit.loaded.delete("all");
    refresh();
  };
  return h("div.note.with-button", { class: all ? "danger" : "info" },
    h("span", all ? `The full preview failed: ${all.error.message}` : "This is a sample: the oldest, the newest and the parked."),
    h("button", { onclick }, `Preview all ${count(live)}`));
}

const reasonsTable = (reasons) => table(reasons, ([reason]) => reason, ["Reason", ([reason]) => reason, "fill"], ["Instances", ([, n]) => count(n), "number"]);

function examples(title, plan, results) {
  if (results.length > 0 && !results[0].reason && !visit.open.has("opened the first")) {
    visit.open.add("opened the first").add("handoff " + results[0].id);
  }
  const row = (r) => disclosure("handoff " + r.id,
    h("div.record", id(r.id), r.reason ? h("span.reason.quiet", r.reason) : [r.outputs.length > 0 && badge(counted(r.outputs.length, "output")), inline(r.after)]),
    () => handoff(plan, r));
  return results.length > 0 && card({ title, aside: counted(results.length, "example") }, shortened(title, results, (some) => some.map(row), 6));
}

function handoff(plan, r) {
  const names = (carried) => carried.map(({ name, tag }) => (tag ? `${name} ${tag}` : name)).join(", ");
  return h("div.opened",
    r.reason ? [h("pre.error", r.reason), value("before " + r.id, r.before)] : diff("diff " + r.id, r.before, r.after),
    facts(
      ["Does", r.outputs.length > 0 && r.outputs.map((output) => h("div.record", recordLine(output)))],
      ["Timers", names(r.timers)], ["Open calls", names(r.calls)], ["Claims", names(r.claims)], ["Held messages", r.held && count(r.held)],
      ["Instance", id(r.id, instanceLink({ name: plan.process, id: r.id }))]));
}
