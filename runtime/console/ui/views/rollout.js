// One rollout: its progress, those that stayed, and the means to steer it.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, counted, rate, sentence } from "../core/format.js";
import { instanceLink, link } from "../core/links.js";
import { now } from "../core/session.js";
import { later, once, refresh, visit } from "../core/visit.js";
import { chart, track, tracked } from "../parts/charts.js";
import { card, facts, foot, note, page, table, tile, tiles } from "../parts/layout.js";
import { ago, badge, id, status } from "../parts/marks.js";
import { goal, planText, progressBar, rolloutLink, scopeText } from "../parts/rollouts.js";
import { steering } from "../parts/steering.js";

// Finding those that stayed reads every offer, so beyond this many it waits to be asked.
const offersReadUnasked = 20000;
const stayedShown = 50;

export async function rollout(_, name) {
  const r = await get(["rollouts", name]);
  const { versions } = await get(["processes", r.process]);
  const parked = link(["problems"], { kind: "parked", process: r.to_process ?? r.process });
  return page({
    title: r.id, trail: [["Takeover", link(["takeover"])]], badges: [status(r.status), r.undoes && badge("rollback")],
    about: [r.undoes && ["Rolls back ", rolloutLink(r.undoes), ": "], planText(r), r.undone_by && [". Rolled back by ", rolloutLink(r.undone_by), "."]],
    actions: steering(r, versions), every: r.status === "running" ? 1000 : null,
  },
  h("div.stack", { "data-key": "notes" }, r.reason && note(r.status === "paused" ? "warn" : "idle", h("strong", sentence(r.status), ": "), r.reason)),
  tiles(
    tile("Moved", count(r.moved)),
    tile("Stayed", count(r.stayed), { tone: r.stayed > 0 && "warn" }),
    tile("Parked since moving", count(r.parked), { tone: r.parked > 0 && "warn", href: r.parked > 0 && parked }),
    tile(`Now on v${r.from}`, count(r.left), { href: link(["instances"], { process: r.process, version: r.from, status: "running" }) })),
  h("div.split", { "data-key": "split" },
    h("div.stack", card("Settings", settings(r))),
    h("div.stack", progress(r), r.stayed > 0 && (await stayed(r)))));
}

function settings(r) {
  return facts(
    ["Covers", r.undoes ? ["what ", rolloutLink(r.undoes), " moved"] : scopeText(r)],
    ["Pace", r.lazy ? "at each instance's next input" : r.per_second ? `${rate(r.per_second)} a second` : "fits the traffic"],
    ["Pauses", r.max_parked < 0 ? "never" : `beyond ${count(r.max_parked ?? 0)} parked`],
    ["Started", ago(r.created)]);
}

// progress charts the moves from the rollout's start. It adds a point only while there can be a change.
function progress(r) {
  const series = `moved ${r.id} ${r.created}`;
  const before = tracked(series);
  const fresh = now() - Date.parse(r.created) < 10e3;
  if (before.length === 0 && fresh) track(series, 0, Date.parse(r.created));
  if (r.status === "running" || tracked(series).at(-1)?.[1] !== r.moved) track(series, r.moved, now());
  const points = tracked(series);
  return card({ title: "Progress", aside: `${counted(r.moved, "instance")} moved` },
    (goal(r) > 0 || points.length > 1) && h("div.padded", progressBar(r), points.length > 1 && chart("Instances moved", points, Math.max(goal(r), r.moved, 1))),
    points.length < 2 && foot("A chart is drawn here while this tab watches instances move."));
}

async function stayed(r) {
  const load = () => get(["rollouts", r.id, "stayed"], { limit: stayedShown });
  const small = r.moved + r.stayed <= offersReadUnasked;
  const asked = small ? { value: await once("stayed " + r.stayed, load) } : visit.open.has("stayed") && later("stayed", load);
  const onclick = () => {
    visit.open.add("stayed");
    visit.loaded.delete("stayed");
    refresh();
  };
  return card({ title: "Stayed", aside: !small && h("button", { onclick }, asked ? "List again" : "List them") },
    asked.error && note("danger", asked.error.message),
    asked.value && table(asked.value.stayed, (s) => s.id,
      ["Instance", (s) => id(s.id, instanceLink({ name: r.process, id: s.id })), "tight"],
      ["Reason", (s) => s.reason, "fill"]),
    foot(asked.value?.cut && `These are the first ${stayedShown}. `, "It left them unchanged. ",
      r.status === "stopped" ? "It offers them the handoff no more." : "Until the rollout is stopped, each is offered the handoff again after every step."));
}
