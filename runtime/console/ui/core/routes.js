// Which view each link opens, and the section that it belongs to.

import { cluster } from "../views/cluster.js";
import { correlation } from "../views/correlation.js";
import { entities } from "../views/entities.js";
import { entity, stream } from "../views/entity.js";
import { instance } from "../views/instance.js";
import { instances } from "../views/instances.js";
import { overview } from "../views/overview.js";
import { plan } from "../views/plan.js";
import { problems } from "../views/problems.js";
import { process } from "../views/process.js";
import { projection, projections } from "../views/projections.js";
import { rollout } from "../views/rollout.js";
import { search } from "../views/search.js";
import { takeover } from "../views/takeover.js";

// Each has its path, its name, and the key that follows "g" to reach it.
export const sections = [
  ["", "Overview", "o"],
  ["problems", "Problems", "p"],
  ["instances", "Instances", "i"],
  ["takeover", "Takeover", "t"],
  ["entities", "Entities", "e"],
  ["projections", "Projections", "j"],
  ["cluster", "Cluster", "c"],
];

// A view takes the link's query and then the segments that "*" stands for, and returns a page.
const routes = [
  ["", overview],
  ["processes/*", process, ""],
  ["problems", problems],
  ["instances", instances],
  ["instances/*/*", instance],
  ["correlations/*", correlation, "instances"],
  ["search", search],
  ["takeover", takeover],
  ["takeover/*/*/*", plan],
  ["rollouts/*", rollout, "takeover"],
  ["entities", entities],
  ["entities/*/*", entity],
  ["streams/*/*", stream, "entities"],
  ["projections", projections],
  ["projections/*", projection],
  ["cluster", cluster],
];

export function route({ segments, query }) {
  for (const [pattern, view, section] of routes) {
    const wanted = pattern ? pattern.split("/") : [];
    if (wanted.length === segments.length && wanted.every((s, i) => s === "*" || s === segments[i])) {
      return { section: section ?? wanted[0] ?? "", load: () => view(query, ...segments.slice(1)) };
    }
  }
  return { load: () => Promise.reject({ code: "not_found", message: "The console has no page at this link." }) };
}
