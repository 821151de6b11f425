// Asking who is there, on a link that does not say.

import { field, openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";

/**
 * Gives false if the person would rather not say.
 * @param {import("./live.js").Live} live
 * @returns {Promise<boolean>}
 */
export async function identify(live) {
  if (live.needsName) {
    const name = h("input", { required: true, maxlength: 40, autocomplete: "name" });
    const hint = "Everyone who watches sees it, and it is recorded with what you do.";
    await new Promise((closed) =>
      openDialog({
        title: "Who are you?",
        body: [field("Your name", name, hint)],
        verb: "Continue",
        submit: () => live.giveName(name.value.trim()),
        closed: () => closed(null),
      }),
    );
  }
  return !live.needsName;
}
