// The recorded screen at the player's step.

import { marksOf } from "../live/marks.js";
import { wordsOf } from "../live/story.js";
import { fitStage } from "../live/viewer.js";
import { fill, h } from "../ui/dom.js";
import { plural, sentence } from "../ui/format.js";
import { notice } from "../ui/widgets.js";

/** @param {Step} step of the kind "damaged" */
export const damageTitle = (step) => `${plural(step.details?.steps ?? 1, "step")} cannot be read`;

/**
 * A restore without an actor was recorded by a release that took its `before` after it.
 * @param {Step} step
 * @param {string} when
 */
const hasPicture = (step, when) =>
  step.pictures && !(step.kind === "restored" && !step.actor && when === "before");

/** @param {Step} step */
function withoutPicture(step) {
  if (step.kind === "damaged") {
    return notice("alert", damageTitle(step), "This part of the recording is damaged.");
  }
  const { icon, title } = wordsOf(step);
  const text =
    step.kind === "private" ? "Nothing of it was recorded." : "No picture of this moment was recorded.";
  return notice(icon, title, text);
}

/** @param {import("./player.js").Player} player */
export function replayStage(player) {
  const { api, signal } = player.context;
  const canvas = h("canvas", { role: "img" });
  const marks = h("div.marks");
  const cover = h("div.curtain", {}, notice("spinner", "Loading…"));
  const stage = h("div.stage", {}, h("div.screen", {}, canvas, marks), cover);
  let isLoading = false;
  let painted = "";

  /**
   * @param {Step} step
   * @param {string} when
   */
  async function paint(step, when) {
    const bitmap = await createImageBitmap(
      await api.blob(`${player.path}/picture`, { step: step.index, when }, signal),
    );
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
    fitStage(stage, bitmap);
    canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
    canvas.ariaLabel = `The screen ${when} step ${step.index + 1}`;
    fill(marks, ...(step.action ? marksOf(step.action, step.screen) : []));
    painted = `${step.index} ${when}`;
    bitmap.close();
  }

  /** One picture is fetched at a time: whoever drags along the time line gets the latest next. */
  async function show() {
    const { step, when } = player;
    if (isLoading) {
      return;
    }
    if (painted === `${step.index} ${when}` && cover.hidden) {
      player.shown();
      return;
    }
    isLoading = true;
    const excuse = hasPicture(step, when)
      ? await paint(step, when).catch((error) => notice("alert", "No picture", sentence(error)))
      : withoutPicture(step);
    isLoading = false;
    cover.hidden = !excuse;
    fill(cover, excuse || null);
    if (step === player.step && when === player.when) {
      player.shown();
    } else {
      show();
    }
  }

  player.onChange(show);
  return stage;
}
