// The lists of agents' identities and of operators.

import { command, listCard } from "../console/cards.js";
import { field, openDialog } from "../ui/dialog.js";
import { date, plural } from "../ui/format.js";
import { askFirst, checkedName, wordInput } from "../ui/forms.js";
import { badge, button } from "../ui/widgets.js";
import { newKeyFields, showKey } from "./keys.js";
import { desktopsOf } from "./subjects.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/**
 * @param {Context} context
 * @param {string} title
 * @param {"identities" | "operators"} path
 */
function newButton(context, title, path) {
  return button(title, "plus", () => {
    const name = wordInput({ maxlength: 64 });
    const { elements, read } = newKeyFields(context, path);
    openDialog({
      title,
      body: [field("Name", name), ...elements],
      verb: "Create",
      submit: async () =>
        showKey(await context.api.post(path, { name: checkedName(name.value), ...read() })),
    });
  });
}

/** @param {Context} context */
export const identitiesCard = (context) =>
  listCard(context, {
    title: "Identities",
    hint: "Each agent has one, and reaches only what that owns.",
    search: "Find an identity",
    buttons: [newButton(context, "New identity", "identities")],
    kinds: ["identities", "holds", "desktops"],
    empty: "There is no identity yet.",
    async load(signal) {
      /** @type {[Admin.Identity[], Admin.Hold[]]} */
      const [identities, holds] = await Promise.all([
        context.api.all("identities", {}, signal),
        context.api.all("holds", {}, signal),
      ]);
      return identities.map(({ id, name, created_at, frozen_at }) => ({
        id,
        title: name,
        href: `#/admin/identities/${name}`,
        badges: [
          Boolean(frozen_at) && badge("starting", "Frozen", "pause"),
          holds.some((hold) => hold.id === id) && badge("help", "Legal hold", "lock"),
        ],
        facts: [plural(desktopsOf(context, name).length, "desktop"), `made ${date(created_at)}`],
      }));
    },
  }).element;

/**
 * @param {Context} context
 * @param {Admin.Identity} operator
 * @returns {import("../console/cards.js").Row}
 */
function operatorRow({ api }, { id, name, created_at, is_admin }) {
  const isMe = name === api.me.name;
  const remove = () =>
    askFirst({
      title: `Delete the operator ${name}?`,
      text: isMe
        ? "This is you. You are signed out, and your keys and links end at once."
        : "Their keys, the links that they signed and their connections end at once.",
      verb: "Delete",
      run: () => api.delete(`operators/${name}`),
      done: `The operator ${name} is deleted.`,
    });
  return {
    id,
    title: name,
    href: `#/admin/operators/${name}`,
    badges: [Boolean(is_admin) && badge("person", "Admin")],
    facts: [isMe && "You", `made ${date(created_at)}`],
    commands: [command("Delete", name, remove)],
  };
}

/** @param {Context} context */
export const operatorsCard = (context) =>
  listCard(context, {
    title: "Operators",
    hint: "People who look after desktops.",
    search: "Find an operator",
    buttons: [newButton(context, "New operator", "operators")],
    kinds: ["identities", "keys"],
    empty: "There is no operator yet.",
    load: async (signal) =>
      (await context.api.all("operators", {}, signal)).map((each) => operatorRow(context, each)),
  }).element;
