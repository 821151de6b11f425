// A replay's steps as a list, with a search of the whole recording.

import { storyEntry } from "../live/story.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { complain } from "../ui/toast.js";
import { button, notice, searchBox } from "../ui/widgets.js";
import { damageTitle } from "./replay-stage.js";

const PAGE_STEPS = 200;
const SEARCH_DELAY_MS = 200;

/** @param {Step} step */
const entry = (step) =>
  step.kind === "damaged"
    ? h(
        "span.entry",
        { "data-tone": "failed" },
        h("span.emblem", {}, icon("alert")),
        h("span.what", {}, h("strong", {}, damageTitle(step))),
      )
    : storyEntry(step);

/** @param {import("./player.js").Player} player */
export function stepList(player) {
  const element = h("div");
  /** @param {unknown} error */
  const report = (error) => player.context.signal.aborted || complain(error);
  /** @type {Map<number, HTMLElement>} */
  let rows = new Map();
  /**
   * The part that the rows are of, or null while they are a search's.
   * @type {Step[] | null}
   */
  let part = [];
  let searchTimer = 0;

  /**
   * @param {Step[]} steps
   * @param {false | (() => unknown)} earlier
   * @param {false | (() => unknown)} later
   */
  function show(steps, earlier, later) {
    const hadFocus = element.contains(document.activeElement);
    rows = new Map(
      steps.map((step) => {
        const click = () => player.jump(step.index).catch(report);
        return [step.index, h("button.step", { type: "button", click }, entry(step))];
      }),
    );
    fill(
      element,
      earlier && button("Earlier steps", null, earlier, "quiet"),
      h(
        "ol.story",
        { "aria-label": "Steps" },
        ...[...rows.values()].map((row) => h("li", {}, row)),
      ),
      steps.length === 0 &&
        notice("film", "No step matches", "Search for typed text, an action or a name."),
      later && button("Later steps", null, later, "quiet"),
    );
    element.scrollTop = 0;
    markCurrent();
    if (hadFocus) {
      (rows.get(player.step.index) ?? [...rows.values()][0])?.focus({ preventScroll: true });
    }
  }

  /** @param {number} start a position in the player's part */
  function showPage(start) {
    const { steps } = player;
    const end = start + PAGE_STEPS;
    /**
     * @param {number} edge
     * @param {() => Promise<void>} cross
     */
    const leave = (edge, cross) => () => {
      player.seek(edge);
      return cross();
    };
    part = steps;
    show(
      steps.slice(start, end),
      start > 0 ? () => showPage(start - PAGE_STEPS) : player.hasEarlier && leave(0, back),
      end < steps.length ? () => showPage(end) : player.hasLater && leave(end, forward),
    );
  }

  const back = () => player.back();
  const forward = () => player.forward();

  /**
   * @param {string} q
   * @param {(string | null)[]} cursors of each page of matches, until the one to show
   */
  async function showMatches(q, cursors) {
    const { items, next } = await player.fetch(PAGE_STEPS, { q, cursor: cursors.at(-1) });
    if (q === search.value.trim()) {
      part = null;
      show(
        items,
        cursors.length > 1 && (() => showMatches(q, cursors.slice(0, -1))),
        next !== null && (() => showMatches(q, [...cursors, next])),
      );
    }
  }

  function markCurrent() {
    rows.forEach((row, index) => (row.ariaCurrent = index === player.step.index ? "step" : null));
    const row = rows.get(player.step.index)?.getBoundingClientRect();
    const frame = element.getBoundingClientRect();
    // Unlike scrollIntoView, this leaves a phone's page where it is.
    if (row && (row.top < frame.top || row.bottom > frame.bottom)) {
      element.scrollTop += row.top - frame.top - frame.height / 3;
    }
  }

  function followPlayer() {
    if (part && (part !== player.steps || !rows.has(player.step.index))) {
      showPage(player.position - (player.position % PAGE_STEPS));
    } else {
      markCurrent();
    }
  }

  const search = searchBox("Search the steps", (text) => {
    clearTimeout(searchTimer);
    if (text) {
      searchTimer = setTimeout(() => showMatches(text, [null]).catch(report), SEARCH_DELAY_MS);
    } else {
      part = [];
      followPlayer();
    }
  });
  player.onChange(followPlayer);
  return h("div.panel", {}, h("header", {}, search), element);
}
