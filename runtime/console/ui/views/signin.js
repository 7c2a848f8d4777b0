// Asks for the token.

import { h } from "../core/dom.js";
import { session } from "../core/session.js";
import { field, valuesOf } from "../parts/form.js";
import { note } from "../parts/layout.js";

export function signIn() {
  const onsubmit = (event) => {
    event.preventDefault();
    session.token = valuesOf(event.target).token.trim();
    dispatchEvent(new Event("reopen"));
  };
  return h("div.page.centred", { "data-title": "Sign in", "data-key": "sign in" }, h("form.card.fields", { onsubmit },
    h("h1", "Sign in"),
    session.token && note("danger", "The node did not accept that token."),
    field("Token", { name: "token", type: "password", required: true, pattern: " *[!-~]+ *", title: "Printable ASCII, with no space", autocomplete: "current-password" },
      "The node's BATON_TOKEN, or its BATON_READ_TOKEN to look only. It stays in this tab."),
    h("button.primary", "Sign in")));
}
