// Every view has a link, in the part of the address after "#".

import { session } from "./session.js";

export function link(segments, query = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== "")));
  return "#/" + segments.map(encodeURIComponent).join("/") + (search && "?" + search);
}

// here returns the segments and the query of the present link.
export function here() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { segments: path ? path.split("/").map(decoded) : [], query: Object.fromEntries(new URLSearchParams(search)) };
}

// A link that was typed may have a bare "%".
function decoded(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

// changed returns the present link with some of its query changed.
export const changed = (query) => link(here().segments, { ...here().query, ...query });

export const go = (href) => location.assign(href);

export const instanceLink = ({ name, id }, query) => link(["instances", name, id], query);

export const planLink = ({ process, from, to, to_process }) => link(["takeover", process, from, to], { to_process });

// recordLink leads to a record in its stream's timeline.
export function recordLink({ stream, version, seq }) {
  const page = version ? "instances" : session.outline.entities.includes(stream.name) ? "entities" : "streams";
  return link([page, stream.name, stream.id], { at: seq });
}
