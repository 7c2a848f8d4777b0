// Nodes, builds, partitions and load. A node that runs alone shows what it has of those.

import { get, orNull, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, count, rate, sum } from "../core/format.js";
import { action } from "../parts/action.js";
import { bar } from "../parts/charts.js";
import { card, foot, note, page, table, tile, tiles } from "../parts/layout.js";
import { badge, quiet, status } from "../parts/marks.js";

export async function cluster() {
  const [members, app, stats] = await Promise.all([orNull(get(["cluster"])), get(["app"]), get(["stats"])]);
  // A cluster's loads come with its heartbeats, so that this page works without a quorum.
  const partitions = members?.partitions ?? (await get(["throughput"])).by_partition.map((load) => ({ load }));
  const here = members ? ` on ${members.self}` : "";
  return page({ title: "Cluster", about: members ? `As ${members.self} sees it.` : "This node runs alone. To form a cluster, start nodes with --name, --cluster and --peers." },
    members && trouble(members),
    tiles(
      members ? nodesTile(members.members) : tile("Partitions", count(partitions.length)),
      tile("Turns a second", rate(sum(partitions, (p) => p.load))),
      tile("Actors in memory" + here, count(stats.active_actors)),
      tile("Store" + here, bytes(stats.disk_bytes))),
    members && card("Nodes", nodesTable(members)),
    card({ title: "Partitions", aside: "turns a second" }, partitionGrid(partitions, Boolean(members))),
    members && card("Logs", members.streams.length > 0 ? logsTable(members.streams) : foot("JetStream has no quorum. Start the nodes that are down.")),
    card("Build" + here, h("div.chips", app.definitions.toSorted().map((definition) => badge(definition)))));
}

function trouble({ members, partitions }) {
  const ownerless = partitions.filter((p) => !p.owner).length;
  if (2 * members.filter((m) => m.up).length <= members.length) {
    return note("danger", h("strong", "No quorum: "), "this node cannot reach most of the cluster, so it commits nothing. Start the nodes that are down, or mend the network.");
  }
  return ownerless > 0 && note("warn", `${ownerless} of ${partitions.length} partitions have no owner. If that lasts, look for a node that is down or whose build is behind.`);
}

function nodesTile(nodes) {
  const up = nodes.filter((m) => m.up).length;
  return tile("Nodes up", `${up} of ${nodes.length}`, { tone: up < nodes.length && "warn" });
}

function nodesTable({ members, self }) {
  const most = Math.max(...members.map((m) => m.load));
  const build = (m) => (m.outdated ? h("span.error", m.outdated) : m.lacks ? `lacks ${m.lacks.join(", ")}` : quiet("complete"));
  return table(members, (m) => m.name,
    ["Node", (m) => [h("strong", m.name), m.name === self && h("span.quiet.wide", " this one")], "tight"],
    ["Status", (m) => status(!m.up ? "down" : m.draining ? "draining" : m.started ? "up" : "starting")],
    ["Build", build, "fill"],
    ["Load", (m) => bar([[m.load, "info", "turns a second"]], most), "wide"],
    ["Turns/s", (m) => rate(m.load), "number wide"],
    ["Owns", (m) => count(m.owns), "number"],
    ["", (m) => h("div.actions", memberActions(m, self)), "number"]);
}

function memberActions({ name, up, draining }, self) {
  const change = (verb, said) => () => post(["cluster", "members", name, verb]).then(() => said);
  return [
    draining && action("Undrain", { run: change("undrain", `${name} may have partitions again.`) }),
    !draining && up && action("Drain", {
      ask: { title: `Drain ${name}?`, text: "Its partitions move to the other nodes, which can take a while. Undrain lets it have some again." },
      run: change("drain", `Drained ${name}.`),
    }),
    name !== self && (draining || !up) && action("Remove", {
      tone: "danger",
      ask: { title: `Remove ${name} for good?`, text: "It leaves the cluster, and its name cannot join again." },
      run: change("remove", `Removed ${name}.`),
    }),
  ];
}

function partitionGrid(partitions, clustered) {
  const most = Math.max(...partitions.map((p) => p.load));
  return h("div.partitions", partitions.map((p, number) => h("div", { class: clustered && !p.owner && "danger", title: clustered && `Placed on ${p.placed.join(", ")}` },
    h("div", quiet("#" + number), h("strong", rate(p.load))),
    bar([[p.load, "info", "turns a second"]], most),
    clustered && h("div", h("span", p.owner || "no owner"), h("span", { class: p.ready.length < p.placed.length ? "error" : "quiet" }, `${p.ready.length}/${p.placed.length} ready`)))));
}

function logsTable(streams) {
  return table(streams, (s) => s.name,
    ["Stream", (s) => s.name, "fill"],
    ["Leader", (s) => s.leader || h("span.error", "none")],
    ["Behind", (s) => (s.behind.length > 0 ? h("span.error", s.behind.join(", ")) : quiet("none"))],
    ["Size", (s) => bytes(s.bytes), "number"]);
}
