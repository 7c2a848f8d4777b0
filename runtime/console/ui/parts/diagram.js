// Draws versions: each input, and what was seen to follow it. Two versions share their rows, so that they compare.

import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { familyOf } from "./kinds.js";

const inputWords = { EventReceived: "event", CommandReceived: "command", CommandRejected: "rejection of", TimerFired: "timer", CallAnswered: "answer to", Takeover: "handoff from" };
const outputWords = {
  Event: "emit", CommandSent: "send", TimerStarted: "set timer", TimerStopped: "stop timer", TimerRenamed: "rename timer",
  CallStarted: "call", CallFired: "fire", CallStopped: "stop call", KeyClaimed: "claim", KeyReleased: "release", Ended: "end",
};

const keyOf = ({ kind, name }) => `${kind} ${name}`;

function node(words, { kind, name, seen, starts, after_failure }) {
  const word = kind === "Ended" && name ? "fail with" : (words[kind] ?? kind);
  return h("div.node", { class: familyOf(kind), title: `Seen ${count(seen)} times in the sample` },
    h("small", starts && h("b", "start on "), after_failure && h("b", "if it failed, "), word), name && h("span", name));
}

function flow(input) {
  const outputs = input.outputs.map((output) => h("li", node(outputWords, output)));
  return h("div.flow",
    node(inputWords, input),
    h("ul", outputs.length > 0 ? outputs : h("li", h("span.quiet", input.seen > 0 ? "seen with no output" : "not seen yet"))));
}

// rowsOf returns the inputs of all the diagrams. One that the others lack stays after the input that it follows.
function rowsOf(diagrams) {
  const keys = [];
  for (const { inputs } of diagrams) {
    let at = 0;
    for (const key of inputs.map(keyOf)) {
      if (!keys.includes(key)) keys.splice(at, 0, key);
      at = keys.indexOf(key) + 1;
    }
  }
  return keys.map((key) => diagrams.map(({ inputs }) => inputs.find((input) => keyOf(input) === key)));
}

// difference compares what followed a success, and what followed a failure, each only if both versions were seen to meet it.
function difference([a, b]) {
  if (!a || !b) return a ? ["removed", "only here"] : ["added", "only here"];
  const differs = (failed) => {
    const [x, y] = [a, b].map((input) => input.outputs.filter((o) => Boolean(o.after_failure) === failed).map(keyOf).join());
    return x !== y && (a.kind === "CallAnswered" ? x && y : a.seen > 0 && b.seen > 0);
  };
  return differs(false) || differs(true) ? ["differs", "seen to differ"] : [];
}

export function diagram(...diagrams) {
  const label = (d) => `${d.process} v${d.version}`;
  const two = diagrams.length === 2;
  const row = (inputs) => {
    const [tone, words] = two ? difference(inputs) : [];
    return h("div.inputs", inputs.map((input, i) => (input
      ? h("div.cell", { class: tone }, two && h("span.label", h("span.narrow", label(diagrams[i]), words && ": "), words), flow(input))
      : h("div.cell.absent", h("span.quiet", "no such input")))));
  };
  return h("div.diagram", { class: two && "two" }, two && h("div.inputs.wide", diagrams.map((d) => h("h3.cell", label(d)))), rowsOf(diagrams).map(row));
}
