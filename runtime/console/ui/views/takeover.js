// The build's plans, and the rollouts so far.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { changed, planLink } from "../core/links.js";
import { session } from "../core/session.js";
import { card, empty, page, table } from "../parts/layout.js";
import { figure } from "../parts/marks.js";
import { planMark, planText, rolloutsTable } from "../parts/rollouts.js";

const recent = 15;

export async function takeover({ all }) {
  const [{ processes }, { rollouts }] = await Promise.all([get(["processes"]), get(["rollouts"], { last: all ? null : recent })]);
  const { plans } = session.outline;
  const live = (plan) => {
    const v = processes.flatMap((p) => p.versions).find((v) => v.process === plan.process && v.version === plan.from);
    return figure(v ? v.running + v.parked : 0);
  };
  return page({ title: "Takeover", about: "A plan moves running instances to another version. Preview it, move a few, then widen." },
    card("Plans", plans.length === 0
      ? empty("This build has no plans", "To move running instances, deploy both versions with a plan from takeover.Define.")
      : table(plans, planText,
        ["Plan", planMark, "fill"],
        ["Could move", live, "number"],
        ["", (plan) => h("a.button", { href: planLink(plan) }, "Preview"), "number"])),
    card({ title: "Rollouts", aside: !all && rollouts.length === recent && h("a", { href: changed({ all: true }) }, "Show all") },
      rollouts.length > 0 ? rolloutsTable(rollouts) : empty("No rollout yet", "Preview a plan to start one.")));
}
