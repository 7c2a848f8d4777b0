// How a cause of problems is named, on the overview and on its own page.

import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { badge, version } from "./marks.js";

const kinds = {
  parked: ["parked", "warn", "Each stopped at this input, and holds whatever comes after it. Mend the cause and retry, or skip the input."],
  unmatched: ["unmatched", "idle", "These events found no instance. Retry them once it exists, or dismiss them."],
  failed_call: ["failed call", "danger", "These fired calls were rejected or gave up. A retry runs each under its old idempotency key."],
  late_success: ["late success", "danger", "These calls succeeded after their instances had been told otherwise. Settle each with the service, then dismiss it."],
  failed_schedule: ["failed schedule", "danger", "These scheduled commands were refused. A retry sends them again."],
};

export function kindOf({ kind }) {
  const [name, tone, advice] = kinds[kind] ?? [kind, "danger"];
  return { name, tone, advice };
}

export const heldCaveat = "Events held for an instance that has not started count only once they expire.";

export const causeKey = (c) => [c.kind, c.process, c.version, c.message, c.first, c.reason].join(" ");

export const causePlace = (c) => h("span.quiet", c.process, c.version && [" ", version(c.version)], c.message && [" on ", h("span.id", c.message)]);

export const failingBadge = (f) => badge(`${count(f.count)}${f.cut ? "+" : ""} retrying`, "warn");

export const failingPlace = (f) => h("span.quiet", f.process, " calling ", h("span.id", f.call));
