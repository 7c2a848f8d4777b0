// The entities of one kind, by ID.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { link } from "../core/links.js";
import { session } from "../core/session.js";
import { choice, field, filters } from "../parts/form.js";
import { card, empty, page, pager } from "../parts/layout.js";
import { spaced } from "../parts/marks.js";

export async function entities({ kind, q, after }) {
  const kinds = session.outline.entities;
  if (kinds.length === 0) return page({ title: "Entities" }, card("Entities", empty("This app has no entities", "Define one with actors.Define, and add it to the App.")));
  kind ??= kinds[0];
  const { matches, next } = await get(["search"], { name: kind, prefix: q, after, limit: 96 });
  const nothing = q
    ? empty("No ID begins like that", "IDs match from their first character, and by case. Try fewer characters, or another kind.")
    : empty(`No ${kind} has an event yet`, "Send one a command, and it appears here.");
  return page({ title: "Entities" },
    filters(choice("Kind", "kind", kind, kinds.map((name) => [name, name])), field("ID begins with", { name: "q", type: "search", value: q })),
    card(kind,
      matches.length > 0 ? h("div.ids", matches.map((m) => h("a.row.id", { "data-key": m.id, href: link(["entities", kind, m.id]) }, spaced(m.id)))) : nothing,
      pager(next)));
}
