// Calls the HTTP API. Paths are relative to the page, so the console works under any prefix.

import { parse } from "./json.js";
import { session } from "./session.js";
import { visit } from "./visit.js";

export const masked = "[personal]";
export const erased = "[erased]";

// ApiError is the API's problem, or one with the code "unreachable".
export class ApiError extends Error {
  constructor({ code, detail }) {
    super(detail);
    this.code = code;
  }
}

// url returns a route's address. A browser would resolve the IDs "." and "..", so they travel in the query.
function url(segments, query) {
  const dots = segments.find((s) => s === "." || s === "..");
  const given = Object.entries({ ...query, dots }).filter(([, value]) => value != null && value !== "");
  return `v1/${segments.map((s) => (s === dots ? "-" : encodeURIComponent(s))).join("/")}?${new URLSearchParams(given)}`;
}

async function call(segments, query, { headers, ...options }) {
  if (session.token) headers = { ...headers, Authorization: "Bearer " + session.token };
  let response, text;
  try {
    response = await fetch(url(segments, query), { ...options, headers });
    text = await response.text();
  } catch {
    throw new ApiError({ code: "unreachable", detail: "The node did not answer." });
  }
  if (!/^application\/(problem\+)?json/.test(response.headers.get("Content-Type"))) {
    throw new ApiError({ code: "unreachable", detail: `Something other than the node answered, with the status ${response.status}.` });
  }
  const answer = parse(text);
  if (!response.ok) throw new ApiError(answer);
  if (answer.error) throw new ApiError(answer.error); // A streamed list that failed midway.
  visit.personal ||= text.includes(`"${masked}"`);
  return answer;
}

// get reads a route. With a body it is a POST that changes nothing, such as a preview. Leaving the page cancels it.
export function get(segments, query = {}, body) {
  const personal = visit.revealed ? null : "mask";
  return call(segments, { ...query, personal }, { signal: visit.leaving.signal, ...(body && { method: "POST", body: JSON.stringify(body) }) });
}

// post changes something.
export const post = (segments, body, headers) => call(segments, {}, { method: "POST", body: body && JSON.stringify(body), headers });

// orNull turns "not found" into null.
export const orNull = (promise) => promise.catch((error) => (error.code === "not_found" ? null : Promise.reject(error)));

// postEach sends items to a bulk route, some at a time, and throws if any failed.
export async function postEach(segments, member, items) {
  const failed = [];
  for (let i = 0; i < items.length; i += 200) {
    const { results } = await post(segments, { [member]: items.slice(i, i + 200) });
    failed.push(...results.filter((r) => r.error));
  }
  if (failed.length === 0) return;
  const { code, detail } = failed[0].error;
  throw new ApiError({ code, detail: items.length === 1 ? detail : `${failed.length} of ${items.length} failed, the first with: ${detail}` });
}
