// What a page shows in place of its data: what went wrong, and what to do.

import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { link } from "../core/links.js";
import { refresh } from "../core/visit.js";

// By the first part of an error's code.
const advice = {
  not_found: ["Not found", "Check the link, or find the ID with the search box. An event that found no instance is under Problems."],
  invalid: ["This link is not valid", "Check it, or start again from the overview."],
  unreachable: ["The node cannot be reached", "Check that it runs, and the network in between. The console keeps trying."],
  try_again: ["The node cannot answer now", "It is busy, stopping or without a quorum. The console keeps trying, and the cluster's page works without a quorum."],
  forbidden: ["The node refuses this", "Its operator sets the tokens and the allowed hosts."],
  corrupt: ["The store is damaged", "Stop the node, run baton verify, and restore a backup."],
};

export function failure({ code = "", message }) {
  const [title, todo] = advice[code.split(".")[0]] ?? ["Something went wrong", "The node's log may say more."];
  return h("div.page.centred", { "data-title": title, "data-key": "failure" }, h("div.card.fields", { role: "alert" },
    h("h1", title),
    h("p", sentence(message)),
    h("p.quiet", todo),
    h("div.actions", h("button", { onclick: refresh }, "Try again"), h("a.button", { href: link([]) }, "Overview"),
      code === "not_found" && h("a.button", { href: link(["problems"], { kind: "unmatched" }) }, "Problems"))));
}
