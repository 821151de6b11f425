// Cards of figures and of lists. Each follows the service by itself.

import { fill, h, KeyedList, redraw } from "../ui/dom.js";
import { clock, listed } from "../ui/format.js";
import { button, failure, notice, searchBox } from "../ui/widgets.js";
import { follow } from "./changes.js";

/** @typedef {import("./fleet.js").Context} Context */

/**
 * One line of a list. Its parts are drawn anew only when its words change, and its link never is,
 * so that it can be pressed while its figures move.
 * @typedef {{id: string, title: string, href?: string, facts?: (string | false | null)[],
 *   badges?: (HTMLElement | false)[], commands?: (HTMLElement | false)[], isNested?: boolean}} Row
 */

/**
 * What `isMeasured` also changes without an event, so its card says when it was read.
 * @template Data
 * @typedef {{title: string, hint?: string, buttons?: Child[], isMeasured?: boolean,
 *   kinds: Parameters<typeof follow>[1], load: (signal: AbortSignal) => Promise<Data>}} Source
 */

const ROWS_AT_A_TIME = 100;

/**
 * @param {string} text
 * @param {Child} [back]
 * @param {Child} [buttons]
 */
export const pageTitle = (text, back, buttons) =>
  h("header.page-title", {}, h("div.heading", {}, back, h("h1", {}, text)), buttons);

/**
 * @param {string} title
 * @param {string | undefined} hint
 * @param {Child[]} buttons
 * @param {...Child} body
 */
export function card(title, hint, buttons, ...body) {
  const heading = h("div", {}, h("h2", { tabindex: -1 }, title), hint && h("p.hint", {}, hint));
  const header = h("header", {}, heading, h("div.buttons", {}, ...buttons));
  return h("section.card.titled-card", { "aria-label": title }, header, ...body);
}

/**
 * Gives a function that puts the focus on the card's heading, if what had the focus has gone.
 * @param {HTMLElement} element
 * @param {AbortSignal} signal
 */
function focusKeeper(element, signal) {
  /** @type {Element | null} */
  let focused = null;
  element.addEventListener("focusin", () => (focused = document.activeElement));
  function keep() {
    if (focused && !focused.isConnected && document.activeElement === document.body) {
      element.querySelector("h2")?.focus({ preventScroll: true });
    }
  }
  document.addEventListener("close", () => setTimeout(keep), { capture: true, signal });
  return keep;
}

/**
 * Cards take desktops' names from the fleet, which may hear of a new one after they do.
 * @param {Context} context
 * @param {() => unknown} tell
 */
function onOtherDesktops({ fleet, signal }, tell) {
  const ids = () => String(fleet.desktops?.map(({ id }) => id));
  let known = ids();
  fleet.onChange(() => {
    if (known !== ids()) {
      known = ids();
      tell();
    }
  }, signal);
}

/**
 * @template Data
 * @param {Context} context
 * @param {Source<Data>} source
 * @param {HTMLElement} content
 * @param {(data: Data) => void} show
 */
function followingCard(context, source, content, show) {
  const { title, hint, buttons = [], kinds, load } = source;
  const age = h("small");
  const refresh = button("Refresh", "restore", () => reload(), "quiet");
  const footer = source.isMeasured && h("footer", {}, age, refresh);
  const body = h("div", {}, notice("spinner", "Loading…"));
  const element = card(title, hint, buttons, body);
  const keepFocus = focusKeeper(element, context.signal);
  /** @param {AbortSignal} signal */
  async function update(signal) {
    show(await load(signal));
    age.textContent = `As of ${clock(new Date().toISOString())}`;
    if (content.parentNode !== body) {
      fill(body, content, footer);
    }
    keepFocus();
  }
  /** @type {() => Promise<void>} */
  const reload = follow(context, kinds, update, (error) =>
    fill(body, failure("This did not load", error, reload)),
  );
  if (kinds.includes("desktops")) {
    onOtherDesktops(context, reload);
  }
  return { element, reload };
}

/**
 * A card of figures.
 * @template Data
 * @param {Context} context
 * @param {Source<Data> & {draw: (data: Data) => Child[]}} source
 */
export function figuresCard(context, source) {
  const content = h("div.figures");
  return followingCard(context, { ...source, isMeasured: true }, content, (data) =>
    redraw(content, data, () => source.draw(data)),
  ).element;
}

/**
 * With `whole`, it has a bar.
 * @param {string} label
 * @param {string} value
 * @param {{note?: string | false | null, part?: number, whole?: number | null}} [more]
 */
export function figure(label, value, { note, part, whole } = {}) {
  const range = whole && { max: whole, value: part, low: whole * 0.75, high: whole * 0.9 };
  return h(
    "div",
    {},
    h("small", {}, label),
    h("strong", {}, value),
    range ? h("meter", { ...range, optimum: 0, "aria-label": label }) : null,
    note && h("small", {}, note),
  );
}

/** @param {Row} row */
const emptyRow = ({ title, href, isNested }) =>
  h(
    "li",
    { "data-nested": isNested },
    h(
      "div",
      {},
      h("div", {}, href ? h("a", { href }, title) : h("strong", {}, title), h("span.contents")),
      h("small"),
    ),
    h("div.buttons"),
  );

/** @param {Row} row */
const textOf = ({ title, facts = [], badges = [] }) =>
  [title, ...facts, ...badges.map((each) => each && each.textContent)].filter(Boolean).join(" ");

/**
 * @param {Element} element
 * @param {Row} row
 */
function fillRow(element, row) {
  const { facts = [], badges = [], commands = [] } = row;
  const words = [textOf(row), commands.map((each) => each && each.textContent)];
  const parts = { ".contents": badges, small: [listed(...facts)], ".buttons": commands };
  for (const [selector, children] of Object.entries(parts)) {
    redraw(/** @type {Element} */ (element.querySelector(selector)), words, () => children);
  }
}

/**
 * A card with a list. `search` labels a box that narrows it. `load` gives all rows, or else
 * `isPaged`, and the first `most` will do.
 * @param {Context} context
 * @param {Omit<Source<Row[]>, "load"> & {empty: string, search?: string, footer?: Child,
 *   isPaged?: boolean, load: (signal: AbortSignal, most: number) => Promise<Row[]>}} source
 */
export function listCard(context, source) {
  /** @type {Row[]} */
  let rows = [];
  let wanted = "";
  let most = ROWS_AT_A_TIME;
  /** @type {KeyedList<Row>} */
  const list = new KeyedList(h("ul.rows"), emptyRow);
  const vacancy = h("p.note");
  const more = button("Show more", null, () => {
    most += ROWS_AT_A_TIME;
    return source.isPaged ? followed.reload() : draw();
  });

  function draw() {
    const found = rows.filter((row) => textOf(row).toLowerCase().includes(wanted));
    list.show(found.slice(0, most).map((row) => ({ ...row, id: `${row.id} ${row.title}` })));
    [...list.element.children].forEach((element, index) => fillRow(element, found[index]));
    vacancy.textContent = rows.length > 0 ? "Nothing matches." : source.empty;
    vacancy.hidden = found.length > 0;
    more.hidden = found.length <= most;
  }

  const search =
    source.search &&
    searchBox(source.search, (text) => {
      wanted = text.toLowerCase();
      draw();
    });
  const content = h("div", {}, list.element, vacancy, h("footer", {}, more, source.footer));
  const buttons = [search, ...(source.buttons ?? [])];
  /** @param {AbortSignal} signal */
  const load = (signal) => source.load(signal, most + 1);
  const followed = followingCard(context, { ...source, buttons, load }, content, (loaded) => {
    rows = loaded;
    draw();
  });
  return followed;
}

/**
 * A row's button. Its name for a screen reader says which row.
 * @param {string} verb
 * @param {string} object
 * @param {() => unknown} run
 */
export function command(verb, object, run) {
  const element = button(verb, null, run);
  element.ariaLabel = `${verb} ${object}`;
  return element;
}
