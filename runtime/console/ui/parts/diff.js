// Shows how one state differs from another, field by field.

import { h } from "../core/dom.js";
import { isNested } from "../core/json.js";
import { shortened } from "./layout.js";
import { inline } from "./value.js";

// fields returns each field by its path. An array is one field, unless it holds objects.
function fields(json, path = "", found = new Map()) {
  const entries = isNested(json) ? Object.entries(json) : [];
  if (entries.length === 0 || (Array.isArray(json) && !json.some(isNested))) return json === undefined ? found : found.set(path, json);
  for (const [key, child] of entries) fields(child, Array.isArray(json) ? `${path}[${key}]` : path ? `${path}.${key}` : key, found);
  return found;
}

export function diff(key, before, after) {
  const [old, fresh] = [fields(before), fields(after)];
  const line = (tone, sign, path, json) => h("div", { class: tone }, h("span.sign", sign), path && h("span.path", path + ":"), inline(json, 2000));
  const changes = [];
  const same = [];
  for (const path of new Set([...old.keys(), ...fresh.keys()])) {
    if (JSON.stringify(old.get(path)) === JSON.stringify(fresh.get(path))) same.push(["same", "", path, old.get(path)]);
    else {
      if (old.has(path)) changes.push(["removed", "−", path, old.get(path)]);
      if (fresh.has(path)) changes.push(["added", "+", path, fresh.get(path)]);
    }
  }
  return h("div.diff", shortened(key, [...changes, ...same], (lines) => lines.map((l) => line(...l)), 30));
}
