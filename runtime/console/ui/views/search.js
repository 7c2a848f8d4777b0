// Whatever has an ID: instances, entities and a correlation.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { link } from "../core/links.js";
import { card, empty, note, page, pager } from "../parts/layout.js";
import { id } from "../parts/marks.js";
import { findMatches, matchesTable } from "../parts/matches.js";

export async function search({ q = "", after }) {
  const trimmed = q.trim();
  const [{ matches, next }, correlation] = await Promise.all([findMatches(q, { after }), trimmed && get(["correlations", trimmed], { limit: 1 })]);
  return page({ title: "Search", about: ["IDs that begin with ", id(q)] },
    correlation.records?.length > 0 && note("info", "This is a correlation ID. ", h("a", { href: link(["correlations", trimmed]) }, "Show its graph"), "."),
    card("Instances and entities",
      matches.length > 0 ? matchesTable(matches) : empty("No ID begins like that", "IDs match from their first character, and by case. Try fewer characters. An event that found no instance is under ",
        h("a", { href: link(["problems"], { kind: "unmatched" }) }, "Problems"), "."),
      pager(next)));
}
