// The cards that the admin's views are made of. Each follows the service by itself.

import { follow } from "../console/changes.js";
import { fill, h, KeyedList, redraw } from "../ui/dom.js";
import { clock } from "../ui/format.js";
import { button, failure, notice, searchBox } from "../ui/widgets.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/**
 * One line of a list. `commands` are drawn anew only when something else of it changes.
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
 * @param {string} title
 * @param {string | undefined} hint
 * @param {Child[]} buttons
 * @param {...Child} body
 */
export function card(title, hint, buttons, ...body) {
  const heading = h("div", {}, h("h2", { tabindex: -1 }, title), hint && h("p.hint", {}, hint));
  const header = h("header", {}, heading, h("div.buttons", {}, ...buttons));
  return h("section.card.admin-card", { "aria-label": title }, header, ...body);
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
  const content = h("div.admin-figures");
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
const drawRow = ({ title, href, facts = [], badges = [], commands = [], isNested }) =>
  h(
    "li",
    { "data-nested": isNested },
    h(
      "div",
      {},
      h("div", {}, href ? h("a", { href }, title) : h("strong", {}, title), ...badges),
      h("small", {}, facts.filter(Boolean).join(" · ")),
    ),
    h("div.buttons", {}, ...commands),
  );

/** @param {Row} row */
const textOf = ({ title, facts = [], badges = [] }) =>
  [title, ...facts, ...badges.map((each) => each && each.textContent)].filter(Boolean).join(" ");

/**
 * A card with a list. `search` labels a box that narrows it.
 * @param {Context} context
 * @param {Source<Row[]> & {empty: string, search?: string, footer?: Child}} source
 */
export function listCard(context, source) {
  /** @type {Row[]} */
  let rows = [];
  let wanted = "";
  let most = ROWS_AT_A_TIME;
  /** @type {KeyedList<Row>} */
  const list = new KeyedList(h("ul.admin-rows"), drawRow);
  const vacancy = h("p.admin-note");
  const more = button("Show more", null, () => {
    most += ROWS_AT_A_TIME;
    draw();
  });

  function draw() {
    const found = rows.filter((row) => textOf(row).toLowerCase().includes(wanted));
    list.show(found.slice(0, most).map((row) => ({ ...row, id: `${row.id} ${textOf(row)}` })));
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
  return followingCard(context, { ...source, buttons }, content, (loaded) => {
    rows = loaded;
    draw();
  });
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
