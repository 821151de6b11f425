// The keys of an identity or an operator.

import { listCard } from "../console/cards.js";
import { copyField, field, openDialog, select } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { date } from "../ui/format.js";
import { askFirst, checkbox } from "../ui/forms.js";
import { toast } from "../ui/toast.js";
import { badge, button, menu } from "../ui/widgets.js";

/** @typedef {import("../console/fleet.js").Context} Context */

const USUAL_PERMISSIONS = ["view", "act", "exec", "files", "snapshot", "secrets"];

/** @type {Record<string, string>} */
const MEANINGS = {
  view: "see desktops",
  act: "type and click; create and delete desktops",
  exec: "run commands in the guest",
  files: "read and write the guest's files",
  snapshot: "snapshot, restore and fork",
  secrets: "type stored secrets",
  recordings: "read recordings",
  audit: "read the audit record",
  root: "run commands as the guest's root",
  admin: "administer Hotdesk, with every other permission",
};

/** @type {[seconds: string, label: string][]} */
const SPANS = [
  ["3600", "In 1 hour"],
  ["86400", "In 1 day"],
  ["604800", "In 7 days"],
  ["2592000", "In 30 days"],
  ["7776000", "In 90 days"],
  ["31536000", "In 1 year"],
];

/**
 * The fields of a new key, or of `key`, which can only lose permissions and time.
 * @param {string[]} offered
 * @param {Admin.Key} [key]
 */
function keyFields(offered, key) {
  const boxes = offered.map((name) => ({
    name,
    ...checkbox(name, Boolean(key) || USUAL_PERMISSIONS.includes(name), MEANINGS[name]),
  }));
  const leftS = key?.expires_at ? (Date.parse(key.expires_at) - Date.now()) / 1000 : Infinity;
  const lifetime = select([
    ["", key ? "As before" : "Never"],
    ...SPANS.filter(([seconds]) => Number(seconds) < leftS),
  ]);

  function read() {
    const permissions = boxes.filter(({ input }) => input.checked).map(({ name }) => name);
    if (permissions.length === 0) {
      throw new Error("a key needs at least one permission");
    }
    return { permissions, expires_in: Number(lifetime.value) || undefined };
  }

  const legend = h("legend", {}, "Permissions");
  const choices = h("fieldset.choices", {}, legend, ...boxes.map(({ element }) => element));
  function showRole() {
    const isAdmin = boxes.some(({ name, input }) => name === "admin" && input.checked);
    boxes.forEach(({ name, input }) => (input.disabled = isAdmin && name !== "admin"));
  }
  choices.addEventListener("change", showRole);
  showRole();
  return { elements: [choices, field("It expires", lifetime)], read };
}

/**
 * @param {Context} context
 * @param {string} path of its owner, or of all owners of that kind
 */
export function newKeyFields({ api }, path) {
  const offered = api.me.permissions.filter((name) => name !== "admin");
  return keyFields(path.startsWith("operators") ? [...offered, "admin"] : offered);
}

/** @param {Admin.NewKey} key */
export function showKey(key) {
  openDialog({
    title: `The new key of ${key.name}`,
    body: [
      h("p", {}, "Copy it now. It is shown only this once."),
      copyField("Token", key.token),
      copyField("Access key id", key.access_key_id),
      copyField("Secret access key", key.secret_access_key),
    ],
  });
}

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 */
function openNewDialog(context, owner) {
  const { elements, read } = newKeyFields(context, owner.path);
  openDialog({
    title: `New key for ${owner.name}`,
    body: elements,
    verb: "Create",
    submit: async () => showKey(await context.api.post(`${owner.path}/keys`, read())),
  });
}

/**
 * @param {Context} context
 * @param {Admin.Key} key
 */
function openRotateDialog({ api }, { access_key_id: id }) {
  const overlaps = SPANS.slice(0, 3);
  // Being signed out at once would take the new token off the screen.
  const overlap = select(id === api.me.key_id ? overlaps : [["0", "At once"], ...overlaps]);
  openDialog({
    title: `Rotate ${id}?`,
    body: [
      h("p", {}, "A new key gets the same permissions and expiry."),
      field("The old key ends", overlap, "Its links and connections end with it."),
    ],
    verb: "Rotate",
    danger: true,
    submit: async () =>
      showKey(await api.post(`keys/${id}/rotate`, { overlap: Number(overlap.value) })),
  });
}

/**
 * @param {Context} context
 * @param {Admin.Key} key
 */
function openRestrictDialog(context, key) {
  const { elements, read } = keyFields(key.permissions, key);
  openDialog({
    title: `Restrict ${key.access_key_id}`,
    body: [h("p", {}, "What you take from this key cannot be given back to it."), ...elements],
    verb: "Restrict",
    danger: true,
    submit: async () => {
      await context.api.patch(`keys/${key.access_key_id}`, read());
      toast("The key is restricted.");
    },
  });
}

/**
 * @param {Context} context
 * @param {Admin.Key} key
 */
const openRevokeDialog = ({ api }, { access_key_id: id }) =>
  askFirst({
    title: `Revoke ${id}?`,
    text:
      (id === api.me.key_id ? "You are signed in with it. " : "") +
      "Its token, its links and its connections end at once. Keys that it made stay.",
    verb: "Revoke",
    run: () => api.delete(`keys/${id}`),
    done: "The key is revoked.",
  });

/** @param {Admin.Key} key */
function ending({ revoked_at, expires_at }) {
  const hasExpired = expires_at && Date.parse(expires_at) <= Date.now();
  return revoked_at ? "Revoked" : hasExpired ? "Expired" : "";
}

/**
 * @param {Context} context
 * @param {Admin.Key} key
 * @param {Admin.Key[]} keys
 * @returns {import("../console/cards.js").Row}
 */
function row(context, key, keys) {
  const { access_key_id: id, created_by: maker } = key;
  const ended = ending(key);
  const end = key.revoked_at ?? key.expires_at;
  const by = keys.some((each) => each.access_key_id === maker) ? ` by ${maker}` : "";
  const rotate = () => openRotateDialog(context, key);
  const commands = menu(`Change ${id}`, "more", () => [
    !key.is_session && { label: "Rotate", icon: "restore", run: rotate },
    { label: "Restrict", icon: "lock", run: () => openRestrictDialog(context, key) },
    { label: "Revoke", icon: "trash", danger: true, run: () => openRevokeDialog(context, key) },
  ]);
  return {
    id,
    title: id,
    badges: [
      ended ? badge("stopped", ended) : badge("running", "Active"),
      id === context.api.me.key_id && badge("help", "You are using it"),
      key.is_session && badge("person", "Single sign-on"),
    ],
    facts: [
      key.permissions.includes("admin") ? "admin" : key.permissions.join(", "),
      `made ${date(key.created_at)}${by}`,
      end && `${ended ? "ended" : "expires"} ${date(end)}`,
    ],
    commands: [!ended && commands],
  };
}

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 */
export const keysCard = (context, owner) =>
  listCard(context, {
    title: "Keys",
    hint: "A key's token signs in, and its secret signs links.",
    buttons: [button("New key", "plus", () => openNewDialog(context, owner))],
    kinds: ["keys", "identities"],
    empty: "There is no key.",
    async load(signal) {
      /** @type {Admin.Key[]} */
      const keys = await context.api.all(`${owner.path}/keys`, {}, signal);
      const sorted = [...keys.filter((key) => !ending(key)), ...keys.filter(ending).reverse()];
      return sorted.map((key) => row(context, key, keys));
    },
  }).element;
