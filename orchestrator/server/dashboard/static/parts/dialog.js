// Asking before acting, and saying what came of it.

import { h } from "../lib/dom.js";
import { fieldOf, reworded } from "../lib/wording.js";
import { withCode } from "./widgets.js";

const TOAST_MS = 8000;
let toastTimer;

function toast(text) {
  const element = document.getElementById("toast");
  element.replaceChildren(...withCode(text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), TOAST_MS);
}

export const field = (label, name, attributes = {}, tag = "input") =>
  h("label", {}, label, h(tag, { name, autocomplete: "off", ...attributes }));

/** A button that opens a form. `act(values)` posts it. A refusal is shown beside its field, with the form still filled. */
export function action(text, { title, explanation, fields = () => [], danger = false, names = [], act }) {
  const ask = () => {
    const problem = h("p", { class: "problem", role: "alert" });
    const confirm = h("button", { class: danger ? "danger" : "primary" }, text);
    const onsubmit = async (event) => {
      event.preventDefault();
      confirm.disabled = true;
      const values = Object.fromEntries(new FormData(event.target));
      const asTyped = [...names, values.name, values.reason].filter(Boolean);
      try {
        const { result } = await act(values);
        dialog.close();
        toast(reworded(result, asTyped));
        dispatchEvent(new Event("sla-changed"));
      } catch (error) {
        const input = event.target.elements.namedItem(fieldOf(error.message) ?? "");
        for (const each of event.target.elements) each.ariaInvalid = each === input ? "true" : null;
        problem.replaceChildren(...withCode(reworded(error.message, asTyped)));
        if (input) input.closest("label").after(problem);
        else confirm.parentNode.before(problem);
        input?.focus();
        confirm.disabled = false;
      }
    };
    const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
    const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() },
      h("form", { onsubmit }, h("h2", {}, title), h("p", { class: "note" }, explanation), fields(), problem,
        h("div", { class: "tools" }, cancel, confirm)));
    document.body.appendChild(dialog).showModal();
  };
  return h("button", { type: "button", onclick: ask }, text);
}
