// What the pages of jobs and of runs share.

import { keepInAddress, place } from "../console/address.js";
import { Refusal } from "../console/api.js";
import { follow } from "../console/changes.js";
import { select } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { failure, notice } from "../ui/widgets.js";
import { stateName } from "./words.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/**
 * The page of one thing, of which nothing stays in view once it is deleted.
 * @template Thing
 * @param {Context} context
 * @param {string} noun
 * @param {string} path
 * @param {(context: Context, thing: () => Thing) => {parts: Child[], update: () => void}} build is
 *   called once the thing has loaded, and its `update` after every load
 */
export function followedPage(context, noun, path, build) {
  const element = h("div.groups", {}, notice("spinner", "Loading…"));
  let showing = new AbortController();
  /** @type {Thing} */
  let thing;
  /** @type {ReturnType<typeof build> | null} */
  let page = null;

  /** @param {AbortSignal} signal */
  async function load(signal) {
    thing = await context.api.get(path, {}, signal);
    if (!page) {
      showing = new AbortController();
      const shown = AbortSignal.any([context.signal, showing.signal]);
      page = build({ ...context, signal: shown }, () => thing);
      fill(element, ...page.parts);
    }
    page.update();
  }

  const reload = follow(context, ["jobs"], load, (error) => {
    showing.abort();
    page = null;
    const back = h("a.button", { href: "#/jobs" }, "All jobs");
    fill(
      element,
      error instanceof Refusal && error.status === 404
        ? notice("clock", `There is no such ${noun}`, "It may have been deleted.", back)
        : failure(`The ${noun} did not load`, error, reload),
    );
  });
  return element;
}

/**
 * Its choice is kept in the address.
 * @param {string} label
 * @param {Record<string, unknown>} states
 * @param {() => unknown} changed
 */
export function stateFilter(label, states, changed) {
  const names = Object.keys(states);
  const element = select(["", ...names].map((state) => [state, stateName(state || "all")]));
  element.ariaLabel = label;
  element.value = names.find((state) => state === place().query.get("state")) ?? "";
  element.addEventListener("change", () => {
    keepInAddress({ state: element.value });
    changed();
  });
  return element;
}

/**
 * @param {string} title
 * @param {HTMLElement} text
 */
export const foldedText = (title, text) => h("details.folded", {}, h("summary", {}, title), text);
