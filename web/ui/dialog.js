// Modal forms.

import { fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { icon } from "./icons.js";
import { complain } from "./toast.js";
import { button, whileBusy } from "./widgets.js";

/**
 * Closes once `submit` has succeeded. If it fails, the form stays as it was filled in, with the
 * reason. Without `submit`, there is only a button to close it.
 * @param {object} options
 * @param {string} options.title
 * @param {Child[]} options.body
 * @param {string} [options.verb]
 * @param {boolean} [options.danger]
 * @param {boolean} [options.isWide]
 * @param {AbortSignal} [options.signal] closes it
 * @param {(cancelled: AbortSignal) => unknown} [options.submit]
 * @param {() => void} [options.closed] is told however it closes
 */
export function openDialog({ title, body, verb, danger, isWide, signal, submit, closed }) {
  const life = new AbortController();
  const problem = h("p.problem", { role: "alert" });
  const confirm = h(`button.button.${danger ? "danger" : "primary"}`, {}, verb);
  const cancel = button(submit ? "Cancel" : "Done", null, () => dialog.close());
  const form = h(
    "form",
    {},
    h("h2", {}, title),
    ...body,
    problem,
    h("footer", {}, cancel, submit && confirm),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(confirm, async () => {
      problem.textContent = "";
      await submit?.(life.signal);
      dialog.close();
    }).catch((error) => {
      if (dialog.open) {
        problem.textContent = sentence(error);
        problem.scrollIntoView({ block: "nearest" });
      } else if (error?.code !== "cancelled") {
        complain(error);
      }
    });
  });
  const close = () => {
    life.abort();
    dialog.remove();
    closed?.();
  };
  const dialog = h("dialog", { "aria-label": title, "data-wide": isWide, close }, form);
  signal?.addEventListener("abort", () => dialog.close(), { signal: life.signal });
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export const field = (label, control, hint) =>
  h("label.field", {}, h("span", {}, label), control, hint && h("small", {}, hint));

/** @param {[value: string, label: string][]} options */
export const select = (options) =>
  h("select", {}, ...options.map(([value, label]) => h("option", { value }, label)));

/**
 * @param {string} label
 * @param {string} value
 */
export function copyField(label, value) {
  const text = h("input", {
    value,
    readonly: true,
    "aria-label": label,
    focus: () => text.select(),
  });
  const copy = async () => {
    text.select();
    // Only a secure page has the clipboard's own interface.
    await (navigator.clipboard?.writeText(value) ?? document.execCommand("copy"));
    fill(copier, icon("check"), "Copied");
  };
  const copier = button("Copy", null, copy);
  return h("div.field", {}, h("span", {}, label), h("div.copy", {}, text, copier));
}
