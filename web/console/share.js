// Links to one desktop, for those who do not sign in.

import { copyField, field, openDialog, select } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { date, fullName } from "../ui/format.js";
import { toast } from "../ui/toast.js";

/** @typedef {import("./fleet.js").Context} Context */

/** @type {[scope: string, label: string, permission: string][]} */
const SCOPES = [
  ["view", "Watch", "view"],
  ["assist", "Watch, answer and take control", "act"],
  ["control", "Act at once, as an agent does", "act"],
  ["port", "Reach a port in the guest", "exec"],
];

/** @type {[string, string][]} */
const LIFETIMES = [
  ["900", "15 minutes"],
  ["3600", "1 hour"],
  ["86400", "1 day"],
  ["604800", "7 days"],
];

/**
 * @param {Context} context
 * @param {Desktop} desktop
 */
export function openShareDialog({ api }, desktop) {
  const allowed = SCOPES.filter(([, , permission]) => api.may(permission, desktop));
  const scope = select(allowed.map(([value, label]) => [value, label]));
  const port = h("input", { type: "number", min: 1, max: 65535, required: true });
  const portField = field("Port", port, "One that a program listens on, on the guest's loopback.");
  const offerPort = () => (port.disabled = portField.hidden = scope.value !== "port");
  scope.addEventListener("change", offerPort);
  offerPort();
  const lifetime = select(LIFETIMES);
  const holder = h("input", { maxlength: 128, placeholder: "Optional" });

  async function submit() {
    const link = await api.post(`desktops/${desktop.id}/urls`, {
      scope: scope.value,
      port: port.disabled ? undefined : port.valueAsNumber,
      expires_in: Number(lifetime.value),
      holder: holder.value.trim() || undefined,
    });
    const opened = link.port ? `port ${link.port} of this desktop` : "this desktop";
    openDialog({
      title: "The link is ready",
      body: [
        h("p", {}, `Anyone who has it can open ${opened} until ${date(link.expires_at)}.`),
        copyField("For a browser", link.watch_url ?? link.http_url),
        copyField("For a program", link.ws_url),
      ],
    });
  }

  openDialog({
    title: `Share ${fullName(desktop)}`,
    body: [
      field("The link lets them", scope),
      portField,
      field("Who it is for", holder, "Everyone sees this name when they take control. Without it, the page asks them."),
      field("It can be opened for", lifetime),
    ],
    verb: "Make a link",
    submit,
  });
}

/**
 * @param {Context} context
 * @param {Desktop} desktop
 */
export function openRevokeDialog({ api }, desktop) {
  openDialog({
    title: `Revoke all links to ${fullName(desktop)}?`,
    body: [h("p", {}, "Everyone who is connected is cut off, the agent too. New links will work.")],
    verb: "Revoke",
    danger: true,
    submit: async () => {
      await api.delete(`desktops/${desktop.id}/urls`);
      toast("All links are revoked.");
    },
  });
}
