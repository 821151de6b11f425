// An identity's secrets. The service never gives a value back.

import { listCard } from "../console/cards.js";
import { field, openDialog, select } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { date } from "../ui/format.js";
import { askFirst, checkedName, wordInput } from "../ui/forms.js";
import { toast } from "../ui/toast.js";
import { button, menu } from "../ui/widgets.js";

/** @typedef {import("../console/fleet.js").Context} Context */

const KINDS = { value: "Password", totp: "TOTP seed" };

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 * @param {Admin.Secret} [old] the one to replace
 */
function openSetDialog({ api }, owner, old) {
  const name = wordInput({ maxlength: 64 });
  const kind = select(Object.entries(KINDS));
  kind.value = old?.kind ?? "value";
  const value = h("input", { type: "password", required: true, autocomplete: "new-password" });
  const title = h("input", { value: old?.window, placeholder: "Any" });
  const windowClass = h("input", { value: old?.window_class, placeholder: "Any" });

  async function submit() {
    const chosen = old?.name ?? checkedName(name.value);
    if (!old && (await api.all(`${owner.path}/secrets`)).some((each) => each.name === chosen)) {
      throw new Error(`there is a secret named ${chosen} already: choose Replace beside it`);
    }
    await api.put(`${owner.path}/secrets/${chosen}`, {
      [kind.value === "totp" ? "totp_seed" : "value"]: value.value,
      window: title.value || undefined,
      window_class: windowClass.value || undefined,
    });
    toast(`The secret ${chosen} is stored.`);
  }

  openDialog({
    title: old ? `Replace the secret ${old.name}` : `New secret for ${owner.name}`,
    body: [
      !old && field("Name", name, "The agent asks for it by this."),
      field("Kind", kind),
      field("Value", value, "It is never shown again. A seed is base32 or an otpauth:// address."),
      field("Window title", title, "It is typed only there. * stands for anything."),
      field("Window class", windowClass),
    ],
    verb: old ? "Replace" : "Store",
    danger: Boolean(old),
    submit,
  });
}

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 * @param {Admin.Secret} secret
 * @returns {import("../console/cards.js").Row}
 */
function row(context, owner, secret) {
  const { name, window, window_class } = secret;
  const remove = () =>
    askFirst({
      title: `Delete the secret ${name}?`,
      text: `Its value is lost, and ${owner.name} can no longer type it.`,
      verb: "Delete",
      run: () => context.api.delete(`${owner.path}/secrets/${name}`),
      done: `The secret ${name} is deleted.`,
    });
  return {
    id: name,
    title: name,
    facts: [
      KINDS[secret.kind],
      window && `window title ${window}`,
      window_class && `window class ${window_class}`,
      !window && !window_class && "any window",
      `set ${date(secret.updated_at)}`,
    ],
    commands: [
      menu(`Change ${name}`, "more", () => [
        { label: "Replace", icon: "restore", run: () => openSetDialog(context, owner, secret) },
        { label: "Delete", icon: "trash", danger: true, run: remove },
      ]),
    ],
  };
}

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 */
export const secretsCard = (context, owner) =>
  listCard(context, {
    title: "Secrets",
    hint: "The agent types these by name, and never sees them.",
    buttons: [button("New secret", "plus", () => openSetDialog(context, owner))],
    kinds: ["secrets", "identities"],
    empty: "There is no secret.",
    load: async (signal) =>
      (await context.api.all(`${owner.path}/secrets`, {}, signal)).map((secret) =>
        row(context, owner, secret),
      ),
  }).element;
