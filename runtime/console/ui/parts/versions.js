// A process's versions, with their instances by status.

import { h } from "../core/dom.js";
import { link } from "../core/links.js";
import { bar } from "./charts.js";
import { table } from "./layout.js";
import { badge, figure, version } from "./marks.js";

function role(v) {
  if (!v.deployed) return badge("not in this build");
  if (v.retired) return badge("retired", "warn");
  return v.percent > 0 && badge(v.percent === 100 ? "promoted" : `${v.percent}% of new`, "info");
}

// versionsTable takes more columns.
export function versionsTable({ name, versions }, ...columns) {
  const most = Math.max(...versions.map((v) => v.running + v.parked));
  const counts = (heading, status, tone, classes = "number") => [heading, (v) => figure(v[status], link(["instances"], { process: v.process, version: v.version, status }), tone), classes];
  return h("div.versions", table(versions, (v) => `${v.process} ${v.version}`,
    ["Version", (v) => h("div.pair", h("a", { href: link(["processes", name], { version: `${v.process} ${v.version}` }) }, v.process !== name && v.process + " ", version(v.version)), role(v))],
    ["Live", (v) => bar([[v.running, "info", "running"], [v.parked, "warn", "parked"]], most), "fill wide"],
    counts("Running", "running"), counts("Parked", "parked", "warn"), counts("Ended", "ended", null, columns.length > 0 ? "number wide" : "number"),
    ...columns));
}
