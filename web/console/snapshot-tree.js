// Snapshots drawn as a tree, each with its thumbnail and its commands.

import { fill, h, KeyedList, watchVisibility } from "../ui/dom.js";
import { bytes, date, plural } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { badge, button } from "../ui/widgets.js";
import { rowsOf } from "./lineage.js";
import {
  openDeleteSnapshotDialog,
  openForkDialog,
  openRestoreDialog,
} from "./snapshot-commands.js";

/** @typedef {import("./fleet.js").Context} Context */

const PAGE_SNAPSHOTS = 100;
const MAX_LANES = 6;
/** A thumbnail is saved just after its snapshot, and never for a private screen. */
const THUMBNAIL_DELAYS_MS = [0, 1000, 4000];

/**
 * @param {Context} context
 * @param {Snapshot} snapshot
 */
function thumbnail({ api, signal }, snapshot) {
  const element = h("span.thumbnail", {}, icon("camera"));
  let isAsked = false;

  async function load() {
    for (const delay of THUMBNAIL_DELAYS_MS) {
      await new Promise((resolve) => setTimeout(resolve, delay));
      const picture = await api
        .blob(`snapshots/${snapshot.id}/thumbnail`, {}, signal)
        .catch(() => null);
      if (picture && !signal.aborted) {
        const src = URL.createObjectURL(picture);
        const image = h("img", { src, alt: "" });
        image.onload = image.onerror = () => URL.revokeObjectURL(src);
        fill(element, image);
        return;
      }
    }
  }

  watchVisibility(element, signal, (visible) => {
    if (visible && !isAsked) {
      isAsked = true;
      load();
    }
  });
  return element;
}

/** @param {import("./lineage.js").Row} row */
function rails({ lane, arrival, hasChildren }) {
  const passing = Array.from({ length: Math.min(lane, MAX_LANES) }, () => h("i.passing"));
  const node = h("i.node", { "data-arrival": arrival, "data-onward": hasChildren });
  return h("span.rails", { "aria-hidden": "true" }, ...passing, node);
}

/**
 * All that a row shows. Its `id` changes with any of that, so a row is drawn anew only then.
 * @typedef {object} Item
 * @property {string} id
 * @property {import("./lineage.js").Row} row
 * @property {string | false} origin
 * @property {string | false} mark
 */

/**
 * @param {Context} context
 * @param {Item} item
 * @param {string} [targetId]
 */
function snapshotRow(context, { row, origin, mark }, targetId) {
  const { snapshot } = row;
  const commands =
    context.api.may("snapshot", snapshot) &&
    h(
      "div.buttons",
      {},
      button("Restore", "restore", () => openRestoreDialog(context, snapshot, targetId)),
      button("Fork", "fork", () => openForkDialog(context, snapshot)),
      button("Delete", "trash", () => openDeleteSnapshotDialog(context, snapshot), "bare"),
    );
  return h(
    "li.snapshot",
    { "aria-current": mark && "true" },
    rails(row),
    thumbnail(context, snapshot),
    h(
      "div.about",
      {},
      h("div.name", {}, h("strong", {}, snapshot.label ?? "No label"), mark && badge("agent", mark)),
      h(
        "small",
        {},
        [origin, date(snapshot.created_at), bytes(snapshot.bytes)].filter(Boolean).join(" · "),
      ),
    ),
    commands,
  );
}

/**
 * @param {Desktop[]} desktops that last took a snapshot, or were restored or forked from it
 * @param {string | null} ownId the desktop that needs no naming
 */
function markOf(desktops, ownId) {
  if (desktops.length !== 1) {
    return desktops.length > 0 && `Current for ${plural(desktops.length, "desktop")}`;
  }
  return desktops[0].id === ownId ? "Current" : `Current for ${desktops[0].name}`;
}

/**
 * It shows the newest snapshots, and older ones when asked.
 * @param {Context} context
 * @param {string} [targetId] the one desktop that marks and restores apply to
 */
export function snapshotTree(context, targetId) {
  const { fleet, signal } = context;
  /** @type {KeyedList<Item>} */
  const list = new KeyedList(h("ol.tree"), (item, removed) =>
    snapshotRow({ ...context, signal: AbortSignal.any([signal, removed]) }, item, targetId),
  );
  /** @type {Snapshot[]} */
  let all = [];
  let most = PAGE_SNAPSHOTS;
  const older = button("Show older", null, () => show(all, PAGE_SNAPSHOTS), "quiet");
  const cut = h("p.cut", {}, older);

  /** @param {Snapshot[]} snapshots oldest first */
  function show(snapshots, more = 0) {
    all = snapshots;
    most += more;
    cut.hidden = all.length <= most;
    const desktops = (fleet.desktops ?? []).filter(({ id }) => !targetId || id === targetId);
    const places = Map.groupBy(desktops, (desktop) => desktop.last_snapshot);
    list.show(
      rowsOf(all.slice(-most)).map((row) => {
        const { id, desktop } = row.snapshot;
        const origin =
          !targetId && (fleet.find(desktop)?.name ?? (desktop ? "Deleted desktop" : "Imported"));
        const item = { row, origin, mark: markOf(places.get(id) ?? [], targetId ?? desktop) };
        return { ...item, id: JSON.stringify(item) };
      }),
    );
  }

  return { element: h("div", {}, cut, list.element), show };
}
