// What is stuck and why, then every process.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, counted, rate, sentence, sum } from "../core/format.js";
import { link } from "../core/links.js";
import { causeKey, causePlace, failingBadge, failingPlace, heldCaveat, kindOf } from "../parts/causes.js";
import { sparkline, track } from "../parts/charts.js";
import { card, empty, note, page, tile, tiles } from "../parts/layout.js";
import { ago, badge } from "../parts/marks.js";
import { rolloutsTable } from "../parts/rollouts.js";
import { versionsTable } from "../parts/versions.js";

const causesShown = 4;

export async function overview() {
  const [{ processes }, throughput, found, { warnings }, { rollouts }] = await Promise.all([
    get(["processes"]), get(["throughput"]), get(["problems", "causes"], { brief: true }), get(["health"]), get(["rollouts"], { last: 5 }),
  ]);
  const open = rollouts.filter((r) => r.status === "running" || r.status === "paused");
  return page({ title: "Overview" },
    totals(processes, throughput, found),
    attention(warnings, found),
    open.length > 0 && card("Rollouts under way", rolloutsTable(open)),
    processes.length === 0
      ? card("Processes", empty("This app has no processes", "Add one to the App that the node opens, or look at its ", h("a", { href: link(["entities"]) }, "entities"), "."))
      : h("div.processes", { "data-key": "processes" }, processes.map((p) => processCard(p, throughput.by_name[p.name] ?? 0))));
}

function totals(processes, throughput, { causes, parked, cut }) {
  const running = sum(processes.flatMap((p) => p.versions), (v) => v.running);
  const others = sum(causes, (c) => (c.kind === "parked" ? 0 : c.count));
  const turns = sum(throughput.by_partition, (n) => n);
  return tiles(
    tile("Running", count(running), { href: link(["instances"], { status: "running" }) }),
    tile("Parked", count(parked), { href: link(["problems"], { kind: "parked" }), tone: parked > 0 && "warn" }),
    tile("Other problems", count(others) + (cut && others > 0 ? "+" : ""), { href: link(["problems"]), tone: others > 0 && "warn" }),
    tile("Turns a second", rate(turns), { extra: sparkline(track("turns", turns)) }));
}

function attention(warnings, { causes, failing }) {
  if (warnings.length + causes.length + failing.length === 0) return h("p.note.good", { "data-key": "calm" }, "Nothing is stuck, and there are no warnings. ", heldCaveat);
  const aside = causes.length + failing.length > 0 && h("a", { href: link(["problems"]) }, causes.length > causesShown ? `All ${counted(causes.length, "cause")}` : "Problems");
  return card({ title: "Needs attention", aside }, warnings.map((w) => note("warn", sentence(w))), causes.slice(0, causesShown).map(causeRow), failing.map(failingRow));
}

function causeRow(cause) {
  const { name, tone } = kindOf(cause);
  return h("a.row.cause", { "data-key": causeKey(cause), href: link(["problems"], { kind: cause.kind, process: cause.process }) },
    badge(`${count(cause.count)} ${name}`, tone), h("span.reason", cause.reason), causePlace(cause), ago(cause.last));
}

function failingRow(f) {
  return h("a.row.cause", { "data-key": `${f.process} ${f.call}`, href: link(["problems"], { process: f.process }) },
    failingBadge(f), h("span.reason", f.last_error), failingPlace(f));
}

function processCard(process, turns) {
  return h("section.card", { "data-key": process.name },
    h("header",
      h("h2", h("a", { href: link(["processes", process.name]) }, process.name)),
      h("div.aside", sparkline(track("turns " + process.name, turns)), `${rate(turns)} turns/s`)),
    versionsTable(process));
}
