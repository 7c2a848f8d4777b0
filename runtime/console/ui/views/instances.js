// Instances, by filter or by the beginning of their IDs.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { link } from "../core/links.js";
import { now } from "../core/session.js";
import { choice, field, filters } from "../parts/form.js";
import { card, empty, page, pager } from "../parts/layout.js";
import { findMatches, matchesTable } from "../parts/matches.js";

const hour = 3600e3;
const ages = {
  "last-hour": ["In the last hour", "started_after", hour],
  "last-day": ["In the last day", "started_after", 24 * hour],
  "over-hour": ["Over an hour ago", "started_before", hour],
  "over-day": ["Over a day ago", "started_before", 24 * hour],
  "over-week": ["Over a week ago", "started_before", 7 * 24 * hour],
};

export async function instances(query) {
  const { processes } = await get(["processes"]);
  const versions = processes.flatMap((p) => p.versions);
  const numbers = versions.filter((v) => v.process === query.process).map((v) => String(v.version));
  query = { ...query, version: numbers.includes(query.version) ? query.version : null }; // It may be that of the process chosen before.
  if (query.q) query = { q: query.q, process: query.process, after: query.after }; // A search has no other filter.
  const { matches, next, total } = await (query.q ? search(query) : list(query));
  return page({ title: "Instances" },
    controls(query, [...new Set(versions.map((v) => v.process))], numbers),
    card({ title: query.process ?? "All processes", aside: total != null && counted(total, "instance") },
      matches.length > 0 ? matchesTable(matches) : nothing(query),
      pager(next)));
}

async function search({ q, process, after }) {
  const { matches, next } = await findMatches(q, { name: process, instances: true, after });
  return { matches, next };
}

// Counting by age takes a scan, so such a list has no total.
async function list({ process, version, status, age, order = "desc", after }) {
  const [, bound, ms] = ages[age] ?? [];
  const filter = { process, version, status, ...(bound && { [bound]: new Date(now() - ms).toISOString() }) };
  const [{ instances, next }, total] = await Promise.all([get(["instances"], { ...filter, order, after, limit: 50 }), bound ? null : get(["instances", "count"], filter)]);
  return { matches: instances.map((instance) => ({ name: instance.process, id: instance.id, instance })), next, total: total?.count };
}

function controls(query, names, numbers) {
  const all = (options) => [["", "All"], ...options];
  const unlessSearching = { disabled: Boolean(query.q), title: query.q && "Clear the ID to filter by this." };
  return filters(
    field("ID begins with", { name: "q", type: "search", value: query.q }),
    choice("Process", "process", query.process, all(names.map((name) => [name, name]))),
    choice("Version", "version", query.version, all(numbers.map((n) => [n, "v" + n])), numbers.length > 0 ? unlessSearching : { disabled: true, title: "Choose a process first." }),
    choice("Status", "status", query.status, all([["running", "Running"], ["parked", "Parked"], ["ended", "Ended"]]), unlessSearching),
    choice("Started", "age", query.age, [["", "At any time"], ...Object.entries(ages).map(([key, [text]]) => [key, text])], unlessSearching),
    choice("Order", "order", query.order ?? "desc", [["desc", "Newest first"], ["asc", "Oldest first"]], unlessSearching));
}

function nothing({ q, process, status, age, after }) {
  if (!(q || process || status || age || after)) return empty("No instance has started yet", "Send a command or publish an event that starts a process, and it appears here.");
  return empty("No instance matches", q && "IDs match from their first character, and by case. ", h("a", { href: link(["instances"]) }, "Clear the filters"), ".");
}
