// The fields and questions that dialogs share.

import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { toast } from "./toast.js";

/** @param {Record<string, string | number | boolean | null>} [attributes] */
export const wordInput = (attributes) =>
  h("input", {
    required: true,
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: "false",
    ...attributes,
  });

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {string} [hint]
 */
export function checkbox(label, checked, hint) {
  const input = h("input", { type: "checkbox", checked });
  const text = h("span", {}, label, hint && h("small", {}, ` ${hint}`));
  return { input, element: h("label.choice", {}, input, text) };
}

/**
 * A name that is to become part of a path.
 * @param {string} text
 */
export function checkedName(text) {
  if (!/^[a-z0-9][\w.@-]{0,63}$/i.test(text.trim())) {
    throw new Error(
      "a name has up to 64 letters, digits and . _ @ - signs, and begins with a letter or digit",
    );
  }
  return text.trim();
}

/**
 * Asks before a step that destroys something or cuts someone off.
 * @param {{title: string, text: string, verb: string, run: () => Promise<unknown>, done: string}}
 *   question
 */
export function askFirst({ title, text, verb, run, done }) {
  const submit = async () => {
    await run();
    toast(done);
  };
  openDialog({ title, body: [h("p", {}, text)], verb, danger: true, submit });
}
