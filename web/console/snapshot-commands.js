// The commands on snapshots.

import { field, openDialog, select } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { date, fullName, plural } from "../ui/format.js";
import { toast } from "../ui/toast.js";

/** @typedef {import("./fleet.js").Context} Context */

const MAX_FORKS = 100;

/** @param {Snapshot} snapshot */
const nameOf = ({ label, created_at }) =>
  label ? `“${label}”` : `the snapshot of ${date(created_at)}`;

/**
 * @param {Context} context
 * @param {string} news
 */
async function announce({ fleet }, news) {
  toast(news);
  await fleet.refresh();
}

/**
 * @param {Context} context
 * @param {Desktop} desktop
 * @param {() => void} done
 */
export function openSnapshotDialog(context, desktop, done) {
  const label = h("input", { maxlength: 256, placeholder: "Optional" });
  openDialog({
    title: "Take a snapshot",
    body: [field("Label", label, "Memory and disk are saved, and the desktop runs on.")],
    verb: "Take it",
    submit: async () => {
      const body = { label: label.value.trim() || undefined };
      const taken = await context.api.post(`desktops/${desktop.id}/snapshots`, body);
      await announce(context, `Saved, with a pause of ${Math.round(taken.pause_ms)} ms.`);
      done();
    },
  });
}

/**
 * @param {Context} context
 * @param {Snapshot} snapshot
 * @param {Desktop} desktop
 */
async function restore(context, snapshot, desktop) {
  await context.api.post(`desktops/${desktop.id}/restore`, { snapshot: snapshot.id });
  await announce(context, `Restored ${fullName(desktop)}.`);
}

/**
 * @param {Context} context
 * @param {Snapshot} snapshot
 * @param {number} count
 */
async function fork(context, snapshot, count) {
  const { items } = await context.api.post(`snapshots/${snapshot.id}/fork`, { count });
  await announce(context, `Made ${plural(items.length, "desktop")}.`);
  location.hash = items.length === 1 ? `#/desktops/${items[0].id}` : "#/desktops";
}

/**
 * For a snapshot whose own desktop is gone.
 * @param {Context} context
 * @param {Snapshot} snapshot
 */
function openRestoreElsewhereDialog(context, snapshot) {
  const others = (context.fleet.desktops ?? []).filter(
    ({ identity }) => identity === snapshot.identity,
  );
  const target = select([
    ["", "A new desktop"],
    ...others.map((each) => /** @type {[string, string]} */ ([each.id, fullName(each)])),
  ]);
  const hint = "A desktop that you choose loses whatever is in no snapshot.";
  openDialog({
    title: `Restore ${nameOf(snapshot)}?`,
    body: [h("p", {}, "The desktop that it was taken of is not here any more."), field("Onto", target, hint)],
    verb: "Restore",
    danger: true,
    submit: () => {
      const desktop = others.find(({ id }) => id === target.value);
      return desktop ? restore(context, snapshot, desktop) : fork(context, snapshot, 1);
    },
  });
}

/**
 * @param {Context} context
 * @param {Snapshot} snapshot
 * @param {string} [targetId] by default, the desktop that it was taken of
 */
export function openRestoreDialog(context, snapshot, targetId) {
  const desktop = context.fleet.find(targetId ?? snapshot.desktop);
  if (desktop?.identity !== snapshot.identity) {
    openRestoreElsewhereDialog(context, snapshot);
    return;
  }
  const text = `${fullName(desktop)} goes back to that moment. Whatever is in no snapshot is lost.`;
  openDialog({
    title: `Restore ${nameOf(snapshot)}?`,
    body: [h("p", {}, text)],
    verb: "Restore",
    danger: true,
    submit: () => restore(context, snapshot, desktop),
  });
}

/**
 * @param {Context} context
 * @param {Snapshot} snapshot
 */
export function openForkDialog(context, snapshot) {
  const count = h("input", { type: "number", min: 1, max: MAX_FORKS, value: 1, required: true });
  const hint = `Each is a new desktop of ${snapshot.identity}, running from that moment.`;
  openDialog({
    title: `Fork ${nameOf(snapshot)}`,
    body: [field("Copies", count, hint)],
    verb: "Fork",
    submit: () => fork(context, snapshot, count.valueAsNumber),
  });
}

/**
 * @param {Context} context
 * @param {Snapshot} snapshot
 */
export function openDeleteSnapshotDialog(context, snapshot) {
  openDialog({
    title: `Delete ${nameOf(snapshot)}?`,
    body: [
      h("p", {}, "This cannot be undone. Desktops and snapshots that came from it are not harmed."),
    ],
    verb: "Delete",
    danger: true,
    submit: async () => {
      await context.api.delete(`snapshots/${snapshot.id}`);
      await announce(context, "Deleted the snapshot.");
    },
  });
}
