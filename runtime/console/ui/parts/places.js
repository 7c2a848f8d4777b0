// Keeps each cause of problems in its place while the page is open, so that a second click never hits another.

import { visit } from "../core/visit.js";

const alike = (a, b) => ["kind", "process", "version", "message"].every((name) => a[name] === b[name]);

const sameReason = (a, b) => a.reason === b.reason;

// A cause's reason changes with its members, since it has "…" where theirs differ.
function sharesMember(a, b) {
  const ids = new Set(a.members.map((m) => m.problem));
  return b.members.some((m) => ids.has(m.problem));
}

// placed returns {cause, gone} for every cause that this visit has seen, the new ones last.
export function placed(causes) {
  const places = visit.places;
  const unplaced = new Set(causes);
  for (const place of places) place.gone = true;
  for (const same of [sameReason, sharesMember]) {
    for (const cause of unplaced) {
      const place = places.find((p) => p.gone && alike(p.cause, cause) && same(p.cause, cause));
      if (!place) continue;
      Object.assign(place, { cause, gone: false });
      unplaced.delete(cause);
    }
  }
  for (const cause of unplaced) places.push({ cause, gone: false });
  return places;
}
