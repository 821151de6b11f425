// The list of what happens on a desktop while it is watched, newest first.

import { fill, h } from "../ui/dom.js";
import { clock } from "../ui/format.js";
import { notice } from "../ui/widgets.js";
import { storyEntry } from "./story.js";

const MAX_ENTRIES = 300;
const UNSEEN_END = { code: "", message: "the connection was lost before this ended" };

/** @param {Happening} happening */
const itemOf = (happening) => h("li", {}, storyEntry(happening));

/**
 * @param {import("./live.js").Live} live
 * @param {() => Promise<Happening[]>} [recorded] gives the recording's last steps, oldest first
 */
export function activityList(live, recorded) {
  const list = h("ol.story", { "aria-label": "Activity" });
  /** @type {Map<number, {item: HTMLElement, happening: Happening}>} */
  const running = new Map();
  /** By the service's clock. */
  let connectedMs = Infinity;
  let lastActionMs = 0;
  /**
   * What came before the present connection, and the entry that marks where it ends.
   * @type {{items: Element[], lastActionMs: number, mark?: (words: string) => void}}
   */
  let past = { items: [], lastActionMs };
  let readings = 0;

  /** @param {Happening} happening */
  function add(happening) {
    const item = itemOf(happening);
    list.prepend(item);
    list.children[MAX_ENTRIES]?.remove();
    return item;
  }

  /**
   * @param {number} number
   * @param {Problem} [error]
   */
  function finish(number, error) {
    const entry = running.get(number);
    if (entry) {
      running.delete(number);
      entry.item.classList.remove("running");
      fill(entry.item, storyEntry({ ...entry.happening, error }));
    }
  }

  /** @param {string} time */
  function markGap(time) {
    const items = [...list.children];
    const item = add({ kind: "reconnected", time });
    /** @param {string} note */
    const mark = (note) => fill(item, storyEntry({ kind: "reconnected", time }, note));
    mark(`Whatever happened since ${clock(live.lastHeard)} is missing here.`);
    past = { items, lastActionMs, mark };
  }

  /** Puts the recording in the place of the past, unless it ends earlier. */
  async function catchUp() {
    const reading = ++readings;
    const steps = (await recorded?.()) ?? [];
    const before = steps.filter(({ time }) => Date.parse(time) < connectedMs).reverse();
    if (reading === readings && before[0] && Date.parse(before[0].time) >= past.lastActionMs) {
      past.items.forEach((item) => item.remove());
      past.items = before.map(itemOf);
      list.append(...past.items);
      past.mark?.("The steps below come from the recording.");
    }
  }

  live.onEvent((event) => {
    const time = new Date().toISOString();
    if (event.event === "action") {
      const happening = { kind: "action", ...event };
      const item = add(happening);
      item.classList.add("running");
      running.set(event.number, { item, happening });
      lastActionMs = Date.parse(event.time);
    } else if (event.event === "action_result" && !running.has(event.number)) {
      catchUp(); // it began before this connection
    } else if (event.event === "action_result") {
      finish(event.number, event.error);
    } else if (event.event === "hello") {
      [...running.keys()].forEach((number) => finish(number, UNSEEN_END));
      if (connectedMs < Infinity) {
        markGap(time);
      }
      connectedMs = Date.parse(event.time);
      catchUp();
    } else if (event.event === "control") {
      add({ kind: "control", time, details: event.control });
    } else if (event.event === "state" || event.event === "restored") {
      add({ kind: event.event, time, details: event });
    } else if (event.event === "help" && event.help.status !== "open") {
      add({ kind: "help", time, details: event });
    }
  });
  catchUp();

  const empty = notice("pointer", "Nothing yet", "The agent's actions appear here as they happen.");
  return h("div.activity", { tabindex: 0 }, list, empty);
}
