// Lists of instances and entities.

import { instanceLink, link } from "../core/links.js";
import { table } from "./layout.js";
import { ago, badge, id, status, version } from "./marks.js";

// matchesTable takes what /v1/search gives: {name, id, instance}.
export function matchesTable(matches) {
  return table(matches, (m) => `${m.name}/${m.id}`,
    ["ID", (m) => id(m.id, m.instance ? instanceLink(m) : link(["entities", m.name, m.id]))],
    ["Belongs to", (m) => [m.instance?.process ?? m.name, " ", m.instance?.version > 0 && version(m.instance.version)], "tight"],
    ["Status", (m) => (m.instance ? status(m.instance.status) : badge("entity"))],
    ["Started", (m) => ago(m.instance?.started), "number wide"],
    ["Ended", (m) => ago(m.instance?.ended), "number wide"]);
}
