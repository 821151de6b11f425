// One recording, step by step.

import { fill, h } from "../ui/dom.js";
import { fullName } from "../ui/format.js";
import { backLink, button, failure, menu, notice } from "../ui/widgets.js";
import { place } from "./address.js";
import { Refusal } from "./api.js";
import { follow } from "./changes.js";
import { download } from "./download.js";
import { Player } from "./player.js";
import { summaryOf } from "./recordings.js";
import { replayStage } from "./replay-stage.js";
import { stepList } from "./step-list.js";
import { timeline } from "./timeline.js";

/** @typedef {import("./fleet.js").Context} Context */

/**
 * @param {Context} context
 * @param {Recording} first
 * @param {Player | null} player
 */
function title({ api }, first, player) {
  /** @param {string} format */
  const save = (format) => () =>
    download(
      api,
      `recordings/${first.id}/export`,
      { format },
      `${first.identity}-${first.name}.${format}`,
    );
  const exports = () => [
    { label: "Video (MP4)", run: save("mp4") },
    { label: "Steps and pictures (JSON Lines)", run: save("jsonl") },
  ];
  const facts = h("span.hint.facts");
  const watch = h("a.button", { href: `#/desktops/${first.desktop}` }, "Watch live");
  const element = h(
    "header.title",
    {},
    h(
      "div.heading",
      {},
      backLink("#/recordings", "All recordings"),
      h("h1", {}, fullName(first)),
      facts,
    ),
    h(
      "div.buttons",
      {},
      player && button("First step", null, () => player.jump(player.firstIndex)),
      player && button("Last step", null, () => player.jump(player.endIndex - 1)),
      watch,
      menu("Export", "download", exports, "plain"),
    ),
  );
  /** @param {Recording} recording */
  function update(recording) {
    facts.textContent = summaryOf(recording);
    watch.hidden = Boolean(recording.ended_at) || !api.may("view", recording);
    player?.grow(recording.next_step);
  }
  update(first);
  return { element, update };
}

/** @param {Player} player */
const theatre = (player) =>
  h(
    "div.viewer",
    {},
    h("section.theatre", { "aria-label": "Replay" }, replayStage(player), timeline(player)),
    h("aside.side", {}, stepList(player)),
  );

/**
 * The count of steps follows the service. New steps are fetched only when the player is moved to
 * them, so that the time line never shifts under the pointer. It opens at the address's `step`.
 * @param {Context} context
 * @param {string} id
 */
export function replayView(context, id) {
  const path = `recordings/${encodeURIComponent(id)}`;
  const element = h("div.contents", {}, notice("spinner", "Loading the recording…"));
  let showing = new AbortController();
  /** @type {((recording: Recording) => void) | null} */
  let update = null;

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {Recording} */
    const recording = await context.api.get(path, {}, signal);
    if (update) {
      update(recording);
      return;
    }
    showing = new AbortController();
    const player = new Player(
      { ...context, signal: AbortSignal.any([context.signal, showing.signal]) },
      path,
    );
    await player.start();
    const hasSteps = player.steps.length > 0;
    const heading = title(context, recording, hasSteps ? player : null);
    const wanted = Number(place().query.get("step"));
    if (hasSteps && Number.isSafeInteger(wanted) && wanted > player.firstIndex) {
      await player.jump(Math.min(wanted, player.endIndex - 1));
    }
    update = hasSteps ? heading.update : null;
    fill(
      element,
      heading.element,
      hasSteps ? theatre(player) : notice("film", "No steps yet", "They appear as they happen."),
    );
  }

  const reload = follow(context, ["recordings"], load, (error) => {
    showing.abort();
    update = null;
    const back = h("a.button", { href: "#/recordings" }, "All recordings");
    fill(
      element,
      error instanceof Refusal && error.status === 404
        ? notice("film", "There is no such recording", "It may have expired or been deleted.", back)
        : failure("The recording did not load", error, reload),
    );
  });
  return [element];
}
