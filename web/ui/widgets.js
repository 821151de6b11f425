// The small parts that every view is made of.

import { h } from "./dom.js";
import { capital, sentence } from "./format.js";
import { icon } from "./icons.js";
import { complain } from "./toast.js";

/** @typedef {import("./icons.js").IconName} IconName */
/**
 * The menu stays open after an item that `repeats`.
 * @typedef {{label: string, icon?: IconName, run: () => unknown, danger?: boolean,
 *   repeats?: boolean}} MenuItem
 */

/**
 * It is busy until what `run` gives has settled, and a failure is shown. With the look "bare", only
 * the icon is seen.
 * @param {string} label
 * @param {IconName | null} symbol
 * @param {() => unknown} run
 * @param {"plain" | "primary" | "quiet" | "bare"} [look]
 */
export function button(label, symbol, run, look = "plain") {
  const name = look === "bare" && label;
  const element = h(
    `button.button.${look}`,
    { type: "button", title: name, "aria-label": name },
    symbol && icon(symbol),
    !name && label,
  );
  element.addEventListener("click", () => whileBusy(element, run).catch(complain));
  return element;
}

/**
 * Does nothing if `element` is busy already.
 * @param {Element} element
 * @param {() => unknown} run
 */
export async function whileBusy(element, run) {
  if (element.ariaBusy) {
    return;
  }
  element.ariaBusy = "true";
  try {
    await run();
  } finally {
    element.ariaBusy = null;
  }
}

/**
 * A button that opens a list of commands.
 * @param {string} label
 * @param {IconName} symbol
 * @param {() => (MenuItem | false)[]} items
 * @param {"plain" | "quiet" | "bare"} [look]
 */
export function menu(label, symbol, items, look = "bare") {
  const opener = button(label, symbol, () => openMenu(opener, items()), look);
  opener.ariaHasPopup = "menu";
  return opener;
}

/**
 * @param {HTMLElement} opener
 * @param {(MenuItem | false)[]} items
 */
function openMenu(opener, items) {
  const entries = items
    .filter((item) => item !== false)
    .map((item) => {
      const click = () => {
        if (item.repeats) {
          Promise.resolve().then(item.run).catch(complain);
        } else {
          list.hidePopover();
          whileBusy(opener, item.run).catch(complain);
        }
      };
      const attributes = {
        role: "menuitem",
        "data-danger": item.danger,
        "data-repeats": item.repeats,
        click,
      };
      return h("button", attributes, item.icon && icon(item.icon), item.label);
    });
  const list = h("div.menu", { popover: "auto", role: "menu" }, ...entries);
  list.addEventListener("toggle", () => list.matches(":popover-open") || list.remove());
  list.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (step) {
      event.preventDefault();
      const position = entries.findIndex((entry) => entry === event.target);
      entries.at((position + step) % entries.length)?.focus();
    } else if (event.key === "Tab") {
      list.hidePopover();
    }
  });
  document.body.append(list);
  list.showPopover();
  const box = opener.getBoundingClientRect();
  const fitsBelow = box.bottom + list.offsetHeight + 12 < innerHeight;
  list.style.left = `${Math.max(8, box.right - list.offsetWidth)}px`;
  list.style.top = `${fitsBelow ? box.bottom + 6 : Math.max(8, box.top - list.offsetHeight - 6)}px`;
  entries[0]?.focus();
}

/**
 * One of a few choices. `choose` is told of each press.
 * @param {string} label
 * @param {string[]} choices
 * @param {(choice: string) => void} choose
 */
export function segments(label, choices, choose) {
  /** @param {string} chosen */
  const show = (chosen) =>
    buttons.forEach((each, index) => (each.ariaPressed = String(choices[index] === chosen)));
  const buttons = choices.map((choice) => {
    const click = () => {
      show(choice);
      choose(choice);
    };
    return h("button", { type: "button", click }, choice);
  });
  show(choices[0]);
  return { element: h("div.segments", { role: "group", "aria-label": label }, ...buttons), show };
}

/**
 * @param {string} tone
 * @param {string} text
 * @param {IconName} [symbol]
 */
export const badge = (tone, text, symbol) =>
  h("span.badge", { "data-tone": tone }, symbol ? icon(symbol) : h("i"), h("span", {}, text));

/** @param {Status["state"]} state */
export const stateBadge = (state) => badge(state, capital(state));

/**
 * What stands where there is nothing else to show.
 * @param {IconName | "spinner"} symbol
 * @param {string} title
 * @param {Child} [text]
 * @param {...Child} buttons
 */
export const notice = (symbol, title, text, ...buttons) =>
  h(
    "div.notice",
    {},
    symbol === "spinner" ? h("span.spinner") : h("span.emblem", {}, icon(symbol)),
    h("strong", {}, title),
    text && h("p", {}, text),
    ...buttons,
  );

/**
 * @param {string} title
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export const failure = (title, error, retry) =>
  notice("alert", title, sentence(error), button("Try again", null, retry));

/**
 * @param {string} label
 * @param {(text: string) => void} search
 */
export function searchBox(label, search) {
  const attributes = { type: "search", placeholder: label, "aria-label": label, maxlength: 200 };
  const box = h("input.search", { ...attributes, input: () => search(box.value.trim()) });
  return box;
}

export const brand = () =>
  h("span.brand", {}, h("img", { src: "web/icon.svg", alt: "" }), h("span", {}, "Hotdesk"));

/**
 * @param {string} href
 * @param {string} label
 */
export const backLink = (href, label) =>
  h("a.button.bare", { href, title: label, "aria-label": label }, icon("back"));
