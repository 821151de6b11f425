// What can be done to a desktop as a whole, as far as the key allows.

import { hasScreen } from "../live/live.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { fullName } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { openRevokeDialog, openShareDialog } from "./share.js";

/** @typedef {import("./fleet.js").Context} Context */
/** @typedef {import("../ui/widgets.js").MenuItem} MenuItem */

/**
 * @param {Context} context
 * @param {Desktop} desktop
 * @param {string} verb
 */
async function change({ api, fleet }, desktop, verb) {
  await api.post(`desktops/${desktop.id}/${verb}`);
  await fleet.refresh();
}

/**
 * What brings a desktop up, if it is down.
 * @param {Context} context
 * @param {Desktop} desktop
 * @returns {MenuItem | false}
 */
export function wakeCommand(context, desktop) {
  if (!context.api.may("act", desktop) || hasScreen(desktop)) {
    return false;
  }
  return desktop.state === "suspended"
    ? { label: "Resume", icon: "play", run: () => change(context, desktop, "resume") }
    : { label: "Start", icon: "power", run: () => change(context, desktop, "start") };
}

/**
 * @param {Context} context
 * @param {Desktop} desktop
 */
function openDeleteDialog({ api, fleet }, desktop) {
  openDialog({
    title: `Delete ${fullName(desktop)}?`,
    body: [
      h(
        "p",
        {},
        "Its memory and disk are lost, and its links stop working. Its snapshots and its recording stay.",
      ),
    ],
    verb: "Delete",
    danger: true,
    submit: async () => {
      await api.delete(`desktops/${desktop.id}`);
      toast(`Deleted ${fullName(desktop)}.`);
      location.hash = "#/desktops";
      await fleet.refresh();
    },
  });
}

/**
 * @param {Context} context
 * @param {Desktop} desktop
 * @returns {(MenuItem | false)[]}
 */
export function desktopCommands(context, desktop) {
  const mayAct = context.api.may("act", desktop);
  return [
    { label: "Share a link", icon: "link", run: () => openShareDialog(context, desktop) },
    wakeCommand(context, desktop),
    mayAct &&
      desktop.state === "running" && {
        label: "Suspend",
        icon: "pause",
        run: () => change(context, desktop, "suspend"),
      },
    mayAct && {
      label: "Revoke all links",
      icon: "lock",
      run: () => openRevokeDialog(context, desktop),
    },
    mayAct && {
      label: "Delete",
      icon: "trash",
      danger: true,
      run: () => openDeleteDialog(context, desktop),
    },
  ];
}
