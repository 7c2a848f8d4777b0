// One plan: what it would do, and the form that starts its rollout.

import { ApiError, get, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { go, link } from "../core/links.js";
import { confirm, needsFullToken } from "../parts/action.js";
import { checkbox, field, valuesOf } from "../parts/form.js";
import { card, page } from "../parts/layout.js";
import { preview } from "../parts/preview.js";
import { planText } from "../parts/rollouts.js";

export async function plan({ to_process }, process, from, to) {
  const plan = { process, from: Number(from), to: Number(to), to_process };
  const { name, versions } = await get(["processes", process]);
  const old = versions.find((v) => v.process === process && v.version === plan.from);
  const target = versions.find((v) => v.process === (to_process ?? process) && v.version === plan.to);
  if (!old || !target) throw new ApiError({ code: "not_found", detail: `The store has no versions for ${planText(plan)}.` });
  const live = old.running + old.parked;
  const compare = link(["processes", name], { version: `${process} ${from}`, beside: `${target.process} ${to}` });
  return page({
    title: planText(plan),
    trail: [["Takeover", link(["takeover"])]],
    about: `v${from} has ${counted(live, "live instance")}. A preview runs the plan on their real states, and changes nothing.`,
    actions: h("a.button", { href: compare }, "Compare the versions"),
  },
  h("div.split", { "data-key": "split" }, h("div.stack", startCard(plan, target, live)), await preview(plan, live)));
}

function startCard(plan, target, live) {
  const onsubmit = (event) => {
    event.preventDefault();
    confirmStart(plan, target, live, valuesOf(event.target));
  };
  return card("Start a rollout", h("form.fields", { onsubmit },
    field("Share, in percent", { name: "percent", type: "number", min: 1, max: 100, value: 5, required: true }, "Start small. You can widen it later."),
    field("Pace, in instances a second", { name: "per_second", type: "number", min: 0.01, step: "any", placeholder: "Fits the traffic" }),
    field("Pause once more than this many park", { name: "max_parked", type: "number", min: 1, value: 10, required: true }),
    checkbox("Move each only at its next input", { name: "lazy" }),
    target.percent < 100 && checkbox(`Also start new instances on v${plan.to}`, { name: "promote", checked: true }),
    h("button.primary", { "data-changes": true, ...needsFullToken() }, "Start rollout…")));
}

function confirmStart(plan, target, live, { percent, per_second, max_parked, lazy, promote }) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-"); // A repeat after a lost answer starts no second rollout.
  const scope = { percent: Number(percent), per_second: Number(per_second), max_parked: Number(max_parked), lazy: Boolean(lazy) };
  confirm({
    title: `Start ${planText(plan)}?`,
    text: [
      `It covers ${percent}% of ${counted(live, "instance")}`, per_second && `, at ${per_second} a second`, ". ",
      promote && `All new instances will start on v${plan.to}. `,
      "Commands and calls that the plan makes take effect, and a rollback does not undo them.",
    ],
    verb: "Start rollout",
    run: async () => {
      if (promote) await post(["processes", target.process, "promote"], { version: plan.to });
      const { id } = await post(["rollouts"], { ...plan, ...scope }, { "Idempotency-Key": key });
      go(link(["rollouts", id]));
      return `Started ${id}.`;
    },
  });
}
