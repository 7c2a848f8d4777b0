// One record: a line, which opens to its payload and its envelope.

import { masked } from "../core/api.js";
import { h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { parse } from "../core/json.js";
import { link } from "../core/links.js";
import { kindMark, nameOf } from "./kinds.js";
import { disclosure, facts } from "./layout.js";
import { ago, badge, id, quiet } from "./marks.js";
import { inline, payloadOf, value } from "./value.js";

// shownPayload unpacks the state that a handoff saved, which the API gives as bytes. Its personal values stay sealed.
function shownPayload(record) {
  if (record.type !== "baton.TakeoverRequested" || typeof record.data?.state !== "string") return payloadOf(record);
  try {
    const text = new TextDecoder().decode(Uint8Array.from(atob(record.data.state), (c) => c.charCodeAt(0)));
    return { ...record.data, state: parse(text.replace(/"\$personal:[^"]*\$"/g, `"${masked}"`)) };
  } catch {
    return record.data; // It is protobuf.
  }
}

// dueText gives a deadline from the record's own time, since the timer may be long gone.
function dueText({ due, time }) {
  const ms = Date.parse(due) - Date.parse(time);
  return !time ? ["due ", ago(due)] : ms > 0 ? `due after ${duration(ms)}` : ms < -1000 && `${duration(-ms)} after its deadline`;
}

// The version in a handoff's record is not always its own, so each says what it means.
const handoffLabels = {
  "baton.EndYourselfDueToTakeover": "told to leave",
  "baton.TakeoverRequested": "hands its state to",
  "baton.TakeoverCompleted": "took over from",
};

export function recordLine(record) {
  const label = record.kind === "Takeover" && record.data?.version && handoffLabels[record.type];
  const payload = shownPayload(record);
  return [
    kindMark(record.kind),
    (record.former || nameOf(record)) && h("span.what", record.former && `${record.former} → `, nameOf(record)),
    record.tag && quiet(record.kind === "CommandSent" && "to ", id(record.tag)),
    record.due && quiet(dueText(record)),
    record.late && badge("late"),
    record.copied && badge("copied by a repair"),
    label ? quiet(`${label} v${record.data.version}`) : record.error ? h("span.error", record.error.detail) : payload !== undefined && inline(payload),
  ];
}

function recordBody(key, record) {
  const payload = shownPayload(record);
  return h("div.opened",
    record.error && h("pre.error", `${record.error.code}: ${record.error.detail}`),
    payload !== undefined && value(key + " payload", payload),
    facts(
      ["ID", record.id && id(record.id)],
      ["Time", record.time],
      ["Due", record.due],
      ["Expires", record.expires],
      ["Correlation", record.correlation_id && id(record.correlation_id, link(["correlations", record.correlation_id]))],
      ["Cause", record.causation_id && id(record.causation_id)],
      ["Metadata", record.metadata && inline(record.metadata, 2000)]));
}

// recordRow also takes a held message, and a mark to put before it.
export const recordRow = (key, record, mark) => disclosure(key, h("div.record", mark, recordLine(record)), () => recordBody(key, record));
