// The page of all snapshots, and the panel of one desktop's.

import { fill, h, KeyedList } from "../ui/dom.js";
import { bytes, plural } from "../ui/format.js";
import { failure, notice } from "../ui/widgets.js";
import { follow } from "./changes.js";
import { lineageOf } from "./lineage.js";
import { snapshotTree } from "./snapshot-tree.js";

/** @typedef {import("./fleet.js").Context} Context */

const nothing = () =>
  notice(
    "camera",
    "No snapshots yet",
    "A snapshot keeps a desktop's memory and disk, to go back to or to fork.",
  );

/**
 * Calls `show` whenever the snapshots or the desktops have changed.
 * @param {Context} context
 * @param {HTMLElement} element
 * @param {string | null} identity
 * @param {(snapshots: Snapshot[]) => Element} show gives what `element` is to hold
 */
function followSnapshots(context, element, identity, show) {
  /** @type {Snapshot[] | null} */
  let snapshots = null;

  function draw() {
    const content = snapshots && show(snapshots);
    if (content && content !== element.firstChild) {
      fill(element, content);
    }
  }

  const reload = follow(
    context,
    ["snapshots"],
    async (signal) => {
      snapshots = await context.api.all("snapshots", { identity }, signal);
      draw();
    },
    (error) => {
      snapshots = null;
      fill(element, failure("The snapshots did not load", error, reload));
    },
  );
  element.append(notice("spinner", "Loading…"));
  context.fleet.onChange(draw, context.signal);
  return element;
}

/**
 * @param {Context} context
 * @param {Desktop} first
 */
export function snapshotPanel(context, first) {
  const tree = snapshotTree(context, first.id);
  const empty = nothing();
  return followSnapshots(context, h("div.snapshots"), first.identity, (all) => {
    const snapshots = lineageOf(all, context.fleet.find(first.id) ?? first);
    tree.show(snapshots);
    return snapshots.length > 0 ? tree.element : empty;
  });
}

/**
 * @param {Context} context
 * @param {string} owner
 */
function ownerCard(context, owner) {
  const tree = snapshotTree(context);
  const summary = h("span.hint");
  const header = h("header", {}, h("h2", {}, owner), summary);
  /** @param {Snapshot[]} snapshots */
  function show(snapshots) {
    const total = snapshots.reduce((sum, snapshot) => sum + snapshot.bytes, 0);
    summary.textContent = `${plural(snapshots.length, "snapshot")} · ${bytes(total)}`;
    tree.show(snapshots);
  }
  return { element: h("section.card.snapshots", {}, header, tree.element), show };
}

/** @param {Context} context */
export function snapshotsView(context) {
  /** @type {Map<string, ReturnType<ownerCard>>} */
  const cards = new Map();
  /** @type {KeyedList<{id: string}>} */
  const list = new KeyedList(h("div.contents"), ({ id }, removed) => {
    const card = ownerCard({ ...context, signal: AbortSignal.any([context.signal, removed]) }, id);
    cards.set(id, card);
    removed.addEventListener("abort", () => cards.delete(id));
    return card.element;
  });
  const empty = h("div.vacant", {}, nothing());
  const groups = followSnapshots(context, h("div.groups"), null, (all) => {
    const byOwner = Map.groupBy(all, ({ identity }) => identity);
    list.show([...byOwner.keys()].sort().map((id) => ({ id })));
    byOwner.forEach((snapshots, owner) => cards.get(owner)?.show(snapshots));
    return all.length > 0 ? list.element : empty;
  });
  return [h("header.title.narrow", {}, h("h1", {}, "Snapshots")), groups];
}
