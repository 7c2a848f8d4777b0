// What each kind of record is called, and its family, which gives its colour.

import { h } from "../core/dom.js";

const kinds = {
  Event: ["Emitted", "event"],
  EventReceived: ["Event", "event"],
  CommandReceived: ["Command", "command"],
  CommandSent: ["Sent", "command"],
  CommandRejected: ["Rejected", "danger"],
  TimerStarted: ["Set timer", "timer"],
  TimerStopped: ["Stopped timer", "timer"],
  TimerFired: ["Timer fired", "timer"],
  TimerMoved: ["Moved timer", "timer"],
  TimerRenamed: ["Renamed timer", "timer"],
  CallStarted: ["Called", "call"],
  CallFired: ["Fired call", "call"],
  CallStopped: ["Stopped call", "call"],
  CallAnswered: ["Answer", "call"],
  FiredCallDone: ["Call done", "call"],
  KeyClaimed: ["Claimed"],
  KeyReleased: ["Released"],
  ClaimRefused: ["Claim refused", "danger"],
  Parked: ["Parked", "warn"],
  Terminated: ["Terminated", "danger"],
  Takeover: ["Handoff", "handoff"],
};

export const familyOf = (kind) => kinds[kind]?.[1] ?? "other";

export const kindMark = (kind) => h("span.kind", { class: familyOf(kind) }, kinds[kind]?.[0] ?? kind);

// nameOf returns the message's type, or the timer, call or key, of a record or a held message.
export const nameOf = ({ kind, type, name }) => (type && type !== "baton." + kind ? type.replace(/^baton\./, "") : name);
