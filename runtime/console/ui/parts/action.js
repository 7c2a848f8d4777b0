// Buttons that change something. A read-only token gets them disabled, and the node would refuse it anyway.

import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { session } from "../core/session.js";
import { refresh } from "../core/visit.js";
import { modal } from "./dialog.js";
import { valuesOf } from "./form.js";
import { toast } from "./toast.js";

export const needsFullToken = () => session.outline.read_only && { disabled: true, title: "This needs the full token." };

// action returns a button. run does the work, and returns what to say of it.
// With ask, a dialog comes first: {title, text, fields, verb}, and run gets the values of the fields.
export function action(label, { run, ask, tone }) {
  const onclick = ask ? () => confirm({ verb: label, ...ask, tone, run }) : (event) => runAtOnce(event.currentTarget, run);
  return h("button", { type: "button", class: tone, "data-key": label, "data-changes": true, onclick, ...needsFullToken() }, label, ask && "…");
}

async function runAtOnce(button, run) {
  if (button.working) return;
  button.working = true;
  try {
    toast(await run());
  } catch (error) {
    toast(explain(error), { failed: true });
  }
  button.working = false;
  refresh();
}

// confirm starts with the focus on Cancel, unless there is something to fill in.
export function confirm({ title, text, fields, verb, tone, run }) {
  const problem = h("p.note.danger", { role: "alert", hidden: true });
  const submit = h("button", { class: tone === "danger" ? "destructive" : "primary" }, verb);
  const onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      toast(await run(valuesOf(event.target)));
      dialog.close();
    } catch (error) {
      Object.assign(problem, { textContent: explain(error), hidden: false });
      if (!dialog.open) toast(explain(error), { failed: true });
    }
    submit.disabled = false;
    refresh();
  };
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = modal(title, h("form", { onsubmit }, h("p", text), fields, problem, h("div.buttons", cancel, submit)));
}

function explain({ code, message }) {
  const said = sentence(message).replace(/\.?$/, ".");
  if (code === "unreachable" || code === "unknown_outcome") return `${said} It may have taken effect: look before you try again.`;
  if (code === "conflict.sequence") return `${said} It has moved on since this page showed it: close this, and look again.`;
  return said;
}
