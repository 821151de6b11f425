// A replay's steps as a list, with search.

import { storyEntry } from "../live/story.js";
import { fill, h } from "../ui/dom.js";
import { complain } from "../ui/toast.js";
import { button, notice, searchBox } from "../ui/widgets.js";

const PAGE_STEPS = 200;
const SEARCH_DELAY_MS = 200;

/**
 * @param {import("./fleet.js").Context} context
 * @param {string} path
 * @param {import("./player.js").Player} player
 */
export function stepList({ api, signal }, path, player) {
  const element = h("div");
  const positions = new Map(player.steps.map((step, position) => [step.index, position]));
  /** The steps that the search found, or all. */
  let listed = player.steps;
  /** @type {Map<number, HTMLElement>} */
  let rows = new Map();
  let searchTimer = 0;

  /** @param {number} start */
  function showPage(start) {
    rows = new Map(
      listed.slice(start, start + PAGE_STEPS).map((step) => {
        const click = () => player.seek(positions.get(step.index) ?? 0);
        return [step.index, h("button.step", { type: "button", click }, storyEntry(step))];
      }),
    );
    fill(
      element,
      start > 0 && button("Earlier steps", null, () => showPage(start - PAGE_STEPS), "quiet"),
      h(
        "ol.story",
        { "aria-label": "Steps" },
        ...[...rows.values()].map((row) => h("li", {}, row)),
      ),
      listed.length === 0 &&
        notice("film", "No step matches", "Search for typed text, an action or a name."),
      start + PAGE_STEPS < listed.length &&
        button("Later steps", null, () => showPage(start + PAGE_STEPS), "quiet"),
    );
    element.scrollTop = 0;
    markCurrent();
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

  function follow() {
    const place = listed.findIndex((step) => step.index === player.step.index);
    if (rows.has(player.step.index) || (place < 0 && rows.size > 0)) {
      markCurrent();
    } else {
      showPage(Math.max(0, place - (place % PAGE_STEPS)));
    }
  }

  /** @param {string} q */
  async function find(q) {
    const { steps } = player;
    const query = { q, cursor: steps[0].index };
    const found = q ? await api.all(`${path}/steps`, query, signal, steps.length) : steps;
    if (q === search.value.trim()) {
      listed = found.filter((step) => positions.has(step.index));
      rows.clear();
      follow();
    }
  }

  const search = searchBox("Search the steps", (text) => {
    clearTimeout(searchTimer);
    searchTimer = setTimeout(
      () => find(text).catch((error) => signal.aborted || complain(error)),
      SEARCH_DELAY_MS,
    );
  });
  player.onChange(follow);
  return h("div.panel", {}, h("header", {}, search), element);
}
