// Desktops, small and live.

import { curtain } from "../live/curtain.js";
import { liveMarks } from "../live/marks.js";
import { livePicture } from "../live/picture.js";
import { wordsOf } from "../live/story.js";
import { fitStage } from "../live/viewer.js";
import { h, KeyedList, onAbort, redraw, watchVisibility } from "../ui/dom.js";
import { fullName } from "../ui/format.js";
import { badge, menu, stateBadge } from "../ui/widgets.js";
import { desktopCommands } from "./commands.js";
import { liveDesktop } from "./source.js";

/** @typedef {import("./fleet.js").Context} Context */

const TILE_WIDTH = 640;
const TILE_FPS = 4;
/** Tiles connect once the page has stood still for this long, so those that scroll by never do. */
const REST_MS = 150;

let scrolledMs = 0;
addEventListener("scroll", () => (scrolledMs = performance.now()), { capture: true });

/** @param {Status} status */
function standing({ help, control, state }) {
  if (control) {
    return badge("person", control.holder, control.private ? "lock" : "person");
  }
  return help.length > 0 ? badge("help", "Needs help", "help") : stateBadge(state);
}

/**
 * Only a tile that is in sight has a socket.
 * @param {Context} context
 * @param {Desktop} desktop
 */
function tile(context, desktop) {
  let isVisible = false;
  let resting = 0;
  const { live, follow } = liveDesktop(context, desktop.id, "view", () => isVisible);
  const status = () => live.status ?? desktop;
  const wish = () => {
    const { width, height } = status().screen;
    const size = width > 0 ? [TILE_WIDTH, Math.round((TILE_WIDTH * height) / width)] : undefined;
    return { stream: { fps: TILE_FPS, format: "jpeg", quality: 80 }, size };
  };
  const screen = h("div.screen", {}, livePicture(live, wish, context.signal), liveMarks(live));
  const stage = h("div.stage", {}, screen, curtain(live));
  const state = h("span");
  const doing = h("small", {}, `Image ${desktop.image}`);
  const element = h(
    "li.tile",
    {},
    stage,
    h(
      "footer",
      {},
      h("div", {}, h("a", { href: `#/desktops/${desktop.id}` }, fullName(desktop)), doing),
      state,
      menu(`Commands for ${fullName(desktop)}`, "more", () =>
        desktopCommands(context, { ...desktop, state: status().state }),
      ),
    ),
  );
  live.onChange(() => {
    const now = status();
    fitStage(stage, now.screen);
    element.classList.toggle("asking", now.help.length > 0);
    redraw(state, [now.state, now.control, now.help.length], () => [standing(now)]);
  });
  live.onEvent((event) => {
    if (event.event === "action") {
      const { title, quote, aside } = wordsOf({ kind: "action", ...event });
      doing.textContent = [title, (quote ?? aside)?.slice(0, 200)].filter(Boolean).join(": ");
    }
  });
  /** @param {boolean} visible */
  function applyAtRest(visible) {
    const sinceMs = performance.now();
    clearTimeout(resting);
    resting = setTimeout(() => {
      if (scrolledMs > sinceMs) {
        applyAtRest(visible);
      } else {
        isVisible = visible;
        follow();
      }
    }, REST_MS);
  }
  watchVisibility(element, context.signal, applyAtRest);
  onAbort(context.signal, () => clearTimeout(resting));
  return element;
}

/**
 * @param {Context} context
 * @param {HTMLElement} element
 * @returns {KeyedList<Desktop>}
 */
export const tileList = (context, element) =>
  new KeyedList(element, (desktop, removed) =>
    tile({ ...context, signal: AbortSignal.any([context.signal, removed]) }, desktop),
  );
