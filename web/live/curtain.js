// What covers a screen that cannot be seen just now, and why.

import { h, redraw } from "../ui/dom.js";
import { sentence } from "../ui/format.js";
import { notice } from "../ui/widgets.js";

/** @typedef {import("./live.js").Live} Live */
/** @typedef {[import("../ui/icons.js").IconName | "spinner", string, string?]} Words */

/** @type {Record<string, Words>} */
const ENDINGS = {
  forbidden: [
    "lock",
    "This link no longer works",
    "The desktop was deleted, or whoever made the link has lost access to it.",
  ],
  not_found: ["trash", "This desktop was deleted"],
  url_expired: ["clock", "This link has expired", "Ask whoever sent it for a new one."],
  url_revoked: ["lock", "This link was revoked", "Ask whoever sent it for a new one."],
};

/**
 * @param {Live} live
 * @returns {Words | null}
 */
function wordsFor({ status, link, isLate, ending, isHidden, displayIsOn }) {
  if (ending) {
    return ENDINGS[ending.code] ?? ["alert", "This link does not work", sentence(ending)];
  }
  if (link === "frozen") {
    return ["lock", "Frozen", "An admin has frozen its owner. The picture returns when that ends."];
  }
  if (link === "lost") {
    return ["spinner", "Reconnecting…", "The picture returns as soon as the service answers."];
  }
  if (isLate) {
    return ["spinner", "Waiting for the service…", "The picture may be out of date."];
  }
  const reason = status?.reason ? sentence(status.reason) : undefined;
  if (status?.state === "suspended") {
    return ["pause", "Suspended", reason ?? "It resumes where it left off when it is next used."];
  }
  if (status?.state === "stopped") {
    return ["power", "Stopped", reason];
  }
  if (status?.state === "failed") {
    return ["alert", "Failed", reason];
  }
  if (link === "connecting") {
    return ["spinner", "Connecting…"];
  }
  if (isHidden) {
    const text = `${status?.control?.holder} has the screen in private. Nothing is shown or recorded.`;
    return ["lock", "Private", text];
  }
  if (!displayIsOn) {
    return status?.state === "starting"
      ? ["spinner", "Starting…"]
      : ["desktop", "The display is off"];
  }
  return null;
}

/**
 * @param {Live} live
 * @param {(state: Status["state"]) => Child} [remedy] a button for that state
 */
export function curtain(live, remedy) {
  const element = h("div.curtain");
  live.onChange(() => {
    const words = wordsFor(live);
    const state = live.link === "open" && !live.isLate ? live.status?.state : undefined;
    element.hidden = !words;
    redraw(element, [words, state], () => [
      words && notice(words[0], words[1], words[2], state && remedy?.(state)),
    ]);
  });
  return element;
}
