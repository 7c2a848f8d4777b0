// Lists of instances and entities.

import { get, orNull } from "../core/api.js";
import { instanceLink, link } from "../core/links.js";
import { table } from "./layout.js";
import { ago, badge, id, status, version } from "./marks.js";

// findMatches searches for a text as it is. If nothing matches, it tries it without the spaces around it, and then as NAME/ID.
export async function findMatches(text, query) {
  const find = (more) => get(["search"], { ...query, limit: 50, ...more });
  const trimmed = text.trim();
  const [, name, prefix] = trimmed.match(/^([^/]+)\/(.*)$/s) ?? [];
  let found = await find({ prefix: text });
  if (found.matches.length === 0 && trimmed && trimmed !== text) found = await find({ prefix: trimmed });
  if (found.matches.length === 0 && name && name === (query.name || name)) found = (await orNull(find({ name, prefix }))) ?? found;
  return found;
}

// matchesTable takes what /v1/search gives: {name, id, instance}.
export function matchesTable(matches) {
  return table(matches, (m) => `${m.name}/${m.id}`,
    ["ID", (m) => id(m.id, m.instance ? instanceLink(m) : link(["entities", m.name, m.id]))],
    ["Belongs to", (m) => [m.instance?.process ?? m.name, " ", m.instance?.version > 0 && version(m.instance.version)], "tight"],
    ["Status", (m) => (m.instance ? status(m.instance.status) : badge("entity"))],
    ["Started", (m) => ago(m.instance?.started), "number wide"],
    ["Ended", (m) => ago(m.instance?.ended), "number wide"]);
}
