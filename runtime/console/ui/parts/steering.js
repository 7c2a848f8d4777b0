// The buttons that steer a rollout.

import { post } from "../core/api.js";
import { counted } from "../core/format.js";
import { go, link } from "../core/links.js";
import { action } from "./action.js";
import { checkbox, field } from "./form.js";

// steering takes the versions of the rollout's process.
export function steering(r, versions) {
  const change = (verb, said, body) => post(["rollouts", r.id, verb], body).then(() => said);
  const open = r.status !== "stopped";
  return [
    r.status === "running" && action("Pause", { run: () => change("pause", `Paused ${r.id}.`) }),
    r.status === "paused" && action("Resume", { tone: "primary", run: () => change("resume", `Resumed ${r.id}.`) }),
    open && !r.undoes && (r.percent !== 100 || r.status !== "done") && widen(r, change),
    open && action("Stop", {
      tone: "danger",
      ask: { title: `Stop ${r.id} for good?`, text: "Instances that have moved stay moved, and no more are offered the handoff. It cannot be resumed." },
      run: () => change("stop", `Stopped ${r.id}.`),
    }),
    r.moved > 0 && !r.undone_by && rollBack(r, versions.find((v) => v.process === r.process && v.version === r.from)),
  ];
}

function widen(r, change) {
  return action("Widen", {
    tone: r.status === "done" ? "primary" : null,
    ask: {
      title: `Widen ${r.id}?`,
      text: "A larger share includes the present one. It cannot be narrowed again.",
      fields: [
        field("Share, in percent", { name: "percent", type: "number", min: r.percent ?? 1, max: 100, value: 100, required: true }),
        field("Pace, in instances a second", { name: "per_second", type: "number", min: 0.01, step: "any", value: r.per_second, placeholder: "Unchanged" }),
      ],
    },
    run: ({ percent, per_second }) => change("widen", `${r.id} now covers ${percent}%.`, { percent: Number(percent), per_second: Number(per_second) }),
  });
}

function rollBack(r, old) {
  return action("Roll back", {
    tone: "danger",
    ask: {
      title: `Roll back ${r.id}?`,
      text: [
        `This stops it for good, and moves up to ${counted(r.moved, "instance")} back to v${r.from}${r.status === "running" ? ", and any that it moves meanwhile" : ""}. `,
        "One that has done anything since needs a plan that leads back, or it stays. ",
        `Instances that started on v${r.to} stay there, as do those that have ended or that another rollout has moved since.`,
      ],
      fields: old.percent < 100 && checkbox(`Also start new instances on v${r.from}`, { name: "promote", checked: true }),
    },
    run: async ({ promote }) => {
      const { id } = await post(["rollouts", r.id, "rollback"]); // It comes first, so that a refusal changes nothing.
      if (promote) await post(["processes", r.process, "promote"], { version: r.from });
      go(link(["rollouts", id]));
      return `${id} rolls back ${r.id}.`;
    },
  });
}
