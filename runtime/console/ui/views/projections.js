// Projections with their lag, and one projection's rows.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { link } from "../core/links.js";
import { choice, field, filters } from "../parts/form.js";
import { card, disclosure, empty, page, pager } from "../parts/layout.js";
import { id } from "../parts/marks.js";
import { projectionCard } from "../parts/projection.js";
import { inline, value } from "../parts/value.js";

export async function projections() {
  const { projections } = await get(["projections"]);
  return page({ title: "Projections", about: "A new version builds beside the one that serves. Switch once it has caught up." },
    projections.length > 0 ? projections.map(projectionCard) : card("Projections", empty("This app has no projections", "Define one with projection.Define, and add it to the App.")));
}

export async function projection({ version, q, after }, name) {
  const [{ projections }, { rows, next }] = await Promise.all([get(["projections"]), get(["projections", name], { version, prefix: q, after, limit: 50 })]);
  const { versions } = projections.find((p) => p.name === name);
  const row = ({ key, row }) => disclosure("row " + key, h("div.record", id(key), inline(row)), () => h("div.opened", value("value " + key, row)));
  return page({ title: name, trail: [["Projections", link(["projections"])]] },
    filters(
      field("Key begins with", { name: "q", type: "search", value: q }),
      choice("Version", "version", version, [["", "The one that serves"], ...versions.map((v) => [v.version, "v" + v.version])])),
    card("Rows",
      rows.length > 0 ? rows.map(row) : empty("No rows", q ? "No key begins like that. Try fewer characters." : "It has folded no event yet."),
      pager(next)));
}
