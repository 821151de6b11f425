// The audit record, newest first.

import { fill, h, KeyedList } from "../ui/dom.js";
import { button, failure, menu, notice } from "../ui/widgets.js";
import { dayOf, entryRow } from "./audit-entry.js";
import { auditFilters } from "./audit-filters.js";
import { follow } from "./changes.js";
import { download } from "./download.js";

/** @typedef {import("./fleet.js").Context} Context */
/** @typedef {{id: string, entry: AuditEntry, isDay: boolean}} Item */

const PAGE_ENTRIES = 100;
/** Past this, the newest entries leave the page as older ones come. */
const MAX_SHOWN = 2000;

/**
 * Each entry, after a heading where a day begins. An erasure gives an entry another `id`.
 * @param {AuditEntry[]} entries
 * @returns {Item[]}
 */
function itemsOf(entries) {
  const days = entries.map(dayOf);
  return entries.flatMap((entry, index) => {
    const { seq, erased, desktop_name } = entry;
    const row = { id: `${seq} ${erased} ${desktop_name}`, entry, isDay: false };
    return days[index] === days[index - 1] ? [row] : [{ id: `${seq}`, entry, isDay: true }, row];
  });
}

/**
 * The entries that match one query. New ones come by themselves until the reader is busy with the
 * list, and from then on a button offers them.
 * @param {Context} context
 * @param {import("./api.js").Query} query
 * @param {HTMLElement} offer where the button for newer entries goes
 */
function entryList(context, query, offer) {
  /** @type {KeyedList<Item>} */
  const rows = new KeyedList(h("ul.card"), ({ entry, isDay }) =>
    isDay ? h("li.audit-day", {}, dayOf(entry)) : entryRow(entry),
  );
  const vacancy = h("div.vacant", {}, notice("scroll", "No entry matches"));
  const element = h("div.groups", {}, notice("spinner", "Loading…"));
  /** @type {Page<AuditEntry>} */
  let shown = { items: [], next: null };
  /** The newest entry that is known to match. */
  let knownSeq = 0;
  let wantsNewest = false;

  const older = button("Show older", null, async () => {
    const before = shown;
    const { items, next } = await fetch(PAGE_ENTRIES, { cursor: before.next }, context.signal);
    if (shown.next === before.next) {
      show({ items: [...shown.items, ...items].slice(-MAX_SHOWN), next });
    }
  });
  const newer = button("Show newer", null, async () => {
    wantsNewest = true;
    await reload();
    scrollTo(0, 0);
  });

  /**
   * @param {number} most
   * @param {import("./api.js").Query} more
   * @param {AbortSignal} signal
   * @returns {Promise<Page<AuditEntry>>}
   */
  const fetch = (most, more, signal) =>
    context.api.some(most, "audit", { ...query, order: "newest", ...more }, signal);

  /** @param {Page<AuditEntry>} page */
  function show(page) {
    shown = page;
    rows.show(itemsOf(page.items));
    const content = page.items.length > 0 ? rows.element : vacancy;
    if (content !== element.firstChild) {
      fill(element, content, older);
    }
    older.hidden = !page.next;
    newer.hidden = (page.items[0]?.seq ?? 0) >= knownSeq;
  }

  const isBeingRead = () =>
    shown.items.length > PAGE_ENTRIES ||
    scrollY > 0 ||
    rows.element.matches(":hover, :focus-within, :has([open])");

  /** @param {AbortSignal} signal */
  async function showNewest(signal) {
    const page = await fetch(PAGE_ENTRIES, {}, signal);
    [wantsNewest, knownSeq] = [false, page.items[0]?.seq ?? 0];
    show(page);
  }

  /**
   * @param {AbortSignal} signal
   * @param {boolean} isReset
   */
  async function load(signal, isReset) {
    const [top] = shown.items;
    if (!top || wantsNewest) {
      return showNewest(signal);
    }
    if (knownSeq <= top.seq) {
      const { items } = await fetch(1, { order: "oldest", cursor: top.seq }, signal);
      knownSeq = items[0]?.seq ?? knownSeq;
    }
    if (knownSeq > top.seq && !isBeingRead()) {
      return showNewest(signal);
    }
    show(isReset ? await fetch(shown.items.length, { cursor: top.seq + 1 }, signal) : shown);
  }

  const reload = follow(context, ["audit"], load, (error) => {
    show({ items: [], next: null });
    newer.hidden = true;
    fill(element, failure("The record did not load", error, reload));
  });
  newer.hidden = true;
  fill(offer, newer);
  return element;
}

/** @param {Context} context */
export function auditView(context) {
  const offer = h("span.contents");
  const list = h("div.contents");
  const filters = auditFilters(search);
  let searching = new AbortController();

  function search() {
    searching.abort();
    searching = new AbortController();
    const signal = AbortSignal.any([context.signal, searching.signal]);
    fill(list, entryList({ ...context, signal }, filters.query(), offer));
  }

  /** @param {string} format */
  const save = (format) => () =>
    download(context.api, "audit/export", { ...filters.query(), format }, `audit.${format}`);
  const exports = () => [
    { label: "Spreadsheet (CSV)", run: save("csv") },
    { label: "Signed entries (JSON Lines)", run: save("jsonl") },
  ];
  search();
  const heading = h("div.heading", {}, h("h1", {}, "Audit"));
  const buttons = h("div.buttons", {}, offer, menu("Export", "download", exports, "plain"));
  return [h("header.title.narrow", {}, heading, buttons), filters.element, list];
}
