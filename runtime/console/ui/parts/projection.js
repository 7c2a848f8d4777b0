// One projection's versions, and what can be done with each.

import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { link } from "../core/links.js";
import { action } from "./action.js";
import { bar } from "./charts.js";
import { card, table } from "./layout.js";
import { ago, badge, figure, id, quiet, version } from "./marks.js";

const tones = { live: "good", building: "info", stopped: "danger", absent: "warn" };

export function projectionCard({ name, current, versions }) {
  const change = (v, verb, said, body) => () => post(["projections", name, "versions", v.version, verb], body).then(() => said);
  return card({ title: name, aside: h("a", { href: link(["projections", name]) }, "Rows") },
    table(versions, (v) => v.version,
      ["Version", (v) => h("div.pair", version(v.version), v.version === current && badge("serves", "info")), "tight"],
      ["Status", (v) => [badge(v.status, tones[v.status]), v.build && h("span.narrow.quiet", ` ${Math.floor((100 * v.build.done) / (v.build.total || 1))}%`)], "tight"],
      ["", build, "fill wide"],
      ["Lag", (v) => figure(v.lag), "number"],
      ["", (v) => h("div.actions", actions(name, v, v.version === current, change)), "number"]),
    versions.filter((v) => v.stoppage).map((v) => stoppage(v, change)));
}

function build({ build, status, skipped }) {
  if (build) return h("div.pair", bar([[build.done, "info", "records folded"]], build.total), quiet(`${count(build.done)} of ${count(build.total)}`));
  if (status === "absent") return quiet("some node's build lacks it");
  return skipped && h("span.quiet", { title: skipped.join("\n") }, `skips ${count(skipped.length)} of the events`);
}

function actions(name, v, serves, change) {
  const label = `${name} v${v.version}`;
  return [
    !serves && v.status === "live" && action("Switch", {
      ask: { title: `Switch to ${label}?`, text: "Every read by name gets its rows from now on. You can switch back until the other version is retired." },
      run: change(v, "switch", `${label} serves.`),
    }),
    !v.build && v.status !== "absent" && action("Rebuild", {
      ask: { title: `Rebuild ${label}?`, text: "It folds the stored events afresh, and its present rows serve until then. The node refuses if they have events that have since been removed." },
      run: change(v, "rebuild", `Rebuilding ${label}.`, {}),
    }),
    !serves && v.status !== "retired" && action("Retire", {
      tone: "danger",
      ask: { title: `Retire ${label}?`, text: "Its rows are deleted. Only a rebuild brings them back." },
      run: change(v, "retire", `Retired ${label}.`),
    }),
  ];
}

function stoppage(v, change) {
  const { event, type, reason, time } = v.stoppage;
  return h("div.note.danger.with-button",
    h("span", h("strong", `v${v.version} stopped `), ago(time), ` on ${type} `, id(event), ": ", reason),
    h("div.actions",
      action("Retry", { run: change(v, "resume", "It tries the event again.", {}) }),
      action("Skip event", {
        tone: "danger",
        ask: { title: `Skip ${event}?`, text: "This version passes over the event, now and in every rebuild." },
        run: change(v, "resume", "Skipped the event.", { skip: event }),
      })));
}
