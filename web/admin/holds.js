// Legal holds.

import { command, listCard } from "../console/cards.js";
import { field, openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { date } from "../ui/format.js";
import { askFirst } from "../ui/forms.js";
import { toast } from "../ui/toast.js";
import { badge, button } from "../ui/widgets.js";
import { desktopSubject, identitySubject, subjectField } from "./subjects.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/**
 * @param {Context} context
 * @param {Admin.Hold} hold
 */
export const subjectOf = (context, { identity, desktop }) =>
  desktop ? desktopSubject(context, desktop) : identitySubject(identity);

/**
 * @param {Context} context
 * @param {Admin.Subject} [subject] without it, the dialog asks
 */
export async function openHoldDialog(context, subject) {
  const chosen = subject ? { elements: [], read: () => subject } : await subjectField(context);
  const reason = h("input", { placeholder: "Optional" });

  async function submit() {
    const { path, name } = await chosen.read();
    /** @type {Admin.Hold[]} */
    const holds = await context.api.all("holds");
    if (holds.some((hold) => subjectOf(context, hold).path === path)) {
      throw new Error(`there is a hold on ${name} already`);
    }
    await context.api.put(`${path}/hold`, { reason: reason.value.trim() || undefined });
    toast(`There is now a legal hold on ${name}.`);
  }

  openDialog({
    title: subject ? `Place a legal hold on ${subject.name}` : "Place a legal hold",
    body: [
      h("p", {}, "Nothing of it can be deleted or erased, and nothing expires. It can still work."),
      ...chosen.elements,
      field("Reason", reason),
    ],
    verb: "Place the hold",
    submit,
  });
}

/**
 * @param {Context} context
 * @param {Admin.Hold} hold
 * @returns {import("../console/cards.js").Row}
 */
function row(context, hold) {
  const { path, name } = subjectOf(context, hold);
  const release = () =>
    askFirst({
      title: `Release the hold on ${name}?`,
      text: "Whatever has passed its expiry or retention meanwhile is deleted soon afterwards.",
      verb: "Release",
      run: () => context.api.delete(`${path}/hold`),
      done: "The hold is released.",
    });
  return {
    id: hold.id,
    title: name,
    badges: [badge("help", hold.desktop ? "Desktop" : "Identity", "lock")],
    facts: [
      name === hold.desktop && `a deleted desktop of ${hold.identity}`,
      hold.reason,
      `placed ${date(hold.placed_at)}`,
    ],
    commands: [command("Release", name, release)],
  };
}

/** @param {Context} context */
export const holdsCard = (context) =>
  listCard(context, {
    title: "Legal holds",
    hint: "What is held cannot be deleted or erased.",
    buttons: [button("Place a hold", "lock", () => openHoldDialog(context))],
    kinds: ["holds", "desktops"],
    empty: "Nothing is held.",
    load: async (signal) =>
      (await context.api.all("holds", {}, signal)).map((hold) => row(context, hold)),
  }).element;
