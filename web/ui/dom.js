// Building elements. A string only ever becomes a text node or an attribute's value.

import { holdBack, meaningOf } from "./press-guard.js";

/**
 * `selector` is a tag with optional classes: "button.primary". A function among the attributes is a
 * listener for the event of that name; false, null and undefined leave an attribute out.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>}
 *   [attributes]
 * @param {...Child} children
 * @returns {ElementOf<Selector>}
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  fill(element, ...children);
  return /** @type {ElementOf<Selector>} */ (element);
}

/**
 * @template {string} Selector
 * @typedef {Selector extends `${infer Tag}.${string}` ? ElementOf<Tag>
 *   : Selector extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[Selector]
 *   : HTMLElement} ElementOf
 */

/**
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Fills `element` anew only if `inputs` have changed, so that polling disturbs neither the focus
 * nor a click. The focus stays with its button, or else goes to the one that stands in its place.
 * @param {Element} element
 * @param {unknown} inputs
 * @param {() => Child[]} draw
 */
export function redraw(element, inputs, draw) {
  const key = JSON.stringify(inputs);
  if (drawnFrom.get(element) === key) {
    return;
  }
  drawnFrom.set(element, key);
  const buttons = () => [...element.querySelectorAll("button")];
  const before = buttons();
  const place = before.findIndex((button) => button === document.activeElement);
  fill(element, ...draw());
  if (place < 0) {
    return;
  }
  const after = buttons();
  const same = after.filter((button) => meaningOf(button) === meaningOf(before[place]));
  const heir = same.length === 1 ? same[0] : (after[place] ?? after.at(-1));
  heir?.focus();
  if (heir && same.length !== 1) {
    holdBack(heir);
  }
}

/**
 * Keeps one child for each item, and never touches those that stay.
 * @template {{id: string}} Item
 */
export class KeyedList {
  /** @type {Map<string, {element: Element, gone: AbortController}>} */
  #children = new Map();

  /**
   * @param {Element} element
   * @param {(item: Item, signal: AbortSignal) => Element} create `signal` tells of its removal
   */
  constructor(element, create) {
    this.element = element;
    this.create = create;
  }

  /** @param {Item[]} items */
  show(items) {
    const wanted = new Set(items.map((item) => item.id));
    for (const [id, child] of this.#children) {
      if (!wanted.has(id)) {
        child.gone.abort();
        child.element.remove();
        this.#children.delete(id);
      }
    }
    let next = this.element.firstElementChild;
    for (const item of items) {
      let child = this.#children.get(item.id);
      if (!child) {
        const gone = new AbortController();
        child = { element: this.create(item, gone.signal), gone };
        this.#children.set(item.id, child);
      }
      if (child.element === next) {
        next = next.nextElementSibling;
      } else {
        this.element.insertBefore(child.element, next);
      }
    }
  }
}

/**
 * @param {AbortSignal} signal
 * @param {() => void} cleanUp
 */
export function onAbort(signal, cleanUp) {
  signal.addEventListener("abort", cleanUp, { once: true });
}

/**
 * Tells when `element` comes near the window or leaves it.
 * @param {Element} element
 * @param {AbortSignal} signal
 * @param {(visible: boolean) => void} tell
 */
export function watchVisibility(element, signal, tell) {
  const observer = new IntersectionObserver(
    (entries) => tell(entries[entries.length - 1].isIntersecting),
    { rootMargin: "200px" },
  );
  observer.observe(element);
  onAbort(signal, () => observer.disconnect());
}
