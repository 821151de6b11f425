// The time line under a replay, and its buttons.

import { toneOf } from "../live/story.js";
import { h, redraw } from "../ui/dom.js";
import { clock } from "../ui/format.js";
import { button, segments } from "../ui/widgets.js";

const MAX_TICKS = 120;
/** Where one tick stands for many steps, it takes the first of these that is among them. */
const TONES = ["failed", "help", "person", "agent", "system"];

/**
 * @param {Step[]} steps
 * @param {number} each how many steps a tick stands for
 */
function ticksOf(steps, each) {
  return Array.from({ length: Math.ceil(steps.length / each) }, (_, index) => {
    /** @type {string[]} */
    const tones = steps.slice(index * each, (index + 1) * each).map(toneOf);
    return h("i", { "data-tone": TONES.find((tone) => tones.includes(tone)) });
  });
}

/** @param {import("./player.js").Player} player */
export function timeline(player) {
  /** @type {Step[]} */
  let steps = [];
  let each = 1;
  /** @type {HTMLElement[]} */
  let ticks = [];
  const slider = h("input", {
    type: "range",
    "aria-label": "Time line",
    input: () => player.seek(slider.valueAsNumber),
  });
  const play = h("span");
  const where = h("span.hint");
  const moment = segments("Picture", ["Before", "After"], (choice) =>
    player.seek(player.position, choice === "Before" ? "before" : "after"),
  );

  // The slider serves the keyboard. Its thumb's stops would not lie on the ticks.
  const track = h("div.timeline", {}, slider);

  function showPart() {
    steps = player.steps;
    each = Math.ceil(steps.length / MAX_TICKS);
    ticks.forEach((tick) => tick.remove());
    ticks = ticksOf(steps, each);
    slider.max = String(steps.length - 1);
    slider.before(...ticks);
  }

  function show() {
    const { position, step, isPlaying, endIndex } = player;
    if (steps !== player.steps) {
      showPart();
    }
    const number = step.index + 1;
    const text = `Step ${number.toLocaleString()} of ${Math.max(number, endIndex).toLocaleString()}`;
    const time = step.time && `${new Date(step.time).toLocaleDateString()} ${clock(step.time)}`;
    slider.valueAsNumber = position;
    slider.ariaValueText = where.textContent = [text, time].filter(Boolean).join(" · ");
    moment.show(player.when === "before" ? "Before" : "After");
    ticks.forEach((tick, index) =>
      tick.classList.toggle("now", index === Math.floor(position / each)),
    );
    redraw(play, isPlaying, () => [
      button(
        isPlaying ? "Pause" : "Play",
        isPlaying ? "pause" : "play",
        () => player.toggle(),
        "primary",
      ),
    ]);
  }

  player.onChange(show);
  player.addEventListener("grow", show);
  /** @param {PointerEvent} event */
  const scrub = (event) => {
    const { left, width } = track.getBoundingClientRect();
    player.seek(Math.floor(((event.clientX - left) / width) * steps.length));
  };
  track.addEventListener("pointerdown", (event) => {
    track.setPointerCapture(event.pointerId);
    scrub(event);
  });
  track.addEventListener("pointermove", (event) => event.buttons && scrub(event));
  track.addEventListener("click", () => slider.focus());

  return h(
    "div.bar",
    {},
    track,
    play,
    button("Previous step", "back", () => player.back(), "bare"),
    button("Next step", "forward", () => player.forward(), "bare"),
    h("div.standing", {}, where),
    moment.element,
  );
}
