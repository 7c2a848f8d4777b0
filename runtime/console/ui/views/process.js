// One process: its versions, where new instances start, and a diagram of one version or two.

import { get, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { link, planLink } from "../core/links.js";
import { session } from "../core/session.js";
import { once } from "../core/visit.js";
import { action } from "../parts/action.js";
import { diagram } from "../parts/diagram.js";
import { choice, field, filters } from "../parts/form.js";
import { card, empty, foot, page } from "../parts/layout.js";
import { quiet } from "../parts/marks.js";
import { planText } from "../parts/rollouts.js";
import { versionsTable } from "../parts/versions.js";

const keyOf = (v) => `${v.process} ${v.version}`;

export async function process(query, name) {
  const [info, { diagrams }] = await Promise.all([get(["processes", name]), once("diagrams", () => get(["processes", name, "diagrams"]))]);
  const plans = session.outline.plans.filter((plan) => info.versions.some((v) => v.process === plan.process));
  return page({ title: name, trail: [["Overview", "#/"]], actions: plans.map((plan) => h("a.button", { href: planLink(plan) }, "Preview ", planText(plan))) },
    card({ title: "Versions", aside: h("a", { href: link(["instances"], { process: name }) }, "Instances") },
      versionsTable(info, ["Code", (v) => need(v, info), "wide"], ["", promotion, "number"])),
    diagramCard(diagrams, query.version ?? keyOf(info.versions.find((v) => v.current) ?? info.versions[0]), query.beside));
}

function need(v, { current }) {
  if (!v.deployed) return null;
  if (v.needed.length > 0) return h("span.quiet", { title: v.needed.join("; ") }, "needed");
  return quiet(v.version > current && v.ended === 0 && !v.retired ? "not promoted yet" : "can be deleted");
}

function promotion(v) {
  return v.deployed && !v.retired && v.percent < 100 && action("Promote", {
    ask: {
      title: `Start new instances on v${v.version}?`,
      text: "Running instances stay where they are until a rollout moves them.",
      fields: !v.current && field("Share of new instances, in percent", { name: "percent", type: "number", min: 0, max: 100, value: 100, required: true }),
    },
    run: async ({ percent = 100 }) => {
      await post(["processes", v.process, "promote"], { version: v.version, percent: Number(percent) });
      return `${percent}% of new instances start on v${v.version}.`;
    },
  });
}

function diagramCard(diagrams, chosen, beside) {
  const options = diagrams.map((d) => [keyOf(d), `${d.process} v${d.version}`]);
  const shown = [...new Set([chosen, beside])].map((key) => diagrams.find((d) => keyOf(d) === key)).filter(Boolean);
  const aside = diagrams.length > 1 && filters(
    choice("Version", "version", chosen, options),
    choice("Beside", "beside", beside, [["", "None"], ...options.filter(([key]) => key !== chosen)]));
  return card({ title: "Diagram", aside },
    shown.some((d) => d.inputs.length > 0) ? diagram(...shown) : empty("Nothing to draw", "This build has no rules for the version, and none of its steps was found. Choose another."),
    foot("The inputs are the version's rules. What follows each was seen in a few hundred recent instances, so a rare branch may be missing."));
}
