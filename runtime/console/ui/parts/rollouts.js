// What several pages show of rollouts.

import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { link } from "../core/links.js";
import { bar } from "./charts.js";
import { table } from "./layout.js";
import { ago, figure, quiet, status, version } from "./marks.js";

export const planText = ({ process, from, to, to_process }) => `${process} v${from} → ${to_process ? to_process + " " : ""}v${to}`;

export const planMark = ({ process, from, to, to_process }) => h("span.plan", process, " ", version(from), " → ", to_process && to_process + " ", version(to));

export function scopeText({ undoes, percent, ids }) {
  if (undoes) return `what ${undoes} moved`;
  return [percent === 100 ? "all" : percent && `${percent}%`, ids?.length > 0 && counted(ids.length, "listed instance")].filter(Boolean).join(" and ");
}

// goal is how many a rollout is for. That is known only while one that covers all is under way.
// Those that stayed are among those left, unless they have ended since.
export const goal = ({ status, percent, moved, stayed, left }) => (status === "running" || status === "paused") && percent === 100 && moved + Math.max(left, stayed);

export const progressBar = (r) => goal(r) > 0 && bar([[r.moved, "good", "moved"], [r.stayed, "warn", "stayed"]], goal(r));

export const rolloutLink = (id) => h("a", { href: link(["rollouts", id]) }, id);

export function rolloutsTable(rollouts) {
  return table(rollouts.toReversed(), (r) => r.id,
    ["Rollout", (r) => rolloutLink(r.id), "tight"],
    ["Plan", planMark, "tight"],
    ["Status", (r) => status(r.status)],
    ["Covers", (r) => quiet(scopeText(r)), "tight wide"],
    ["", progressBar, "fill wide"],
    ["Moved", (r) => figure(r.moved), "number wide"],
    ["Stayed", (r) => figure(r.stayed, null, "warn"), "number wide"],
    ["Started", (r) => ago(r.created), "number wide"]);
}
