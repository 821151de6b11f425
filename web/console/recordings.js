// The list of recordings, and finding a desktop's own.

import { h, KeyedList, redraw } from "../ui/dom.js";
import { bytes, date, fullName, plural } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { badge, button, failure, notice, searchBox } from "../ui/widgets.js";
import { keepInAddress, place } from "./address.js";
import { follow } from "./changes.js";

/** @typedef {import("./fleet.js").Context} Context */

const PAGE_RECORDINGS = 100;
const RECENT_STEPS = 50;

/**
 * @param {Context} context
 * @param {string} desktop
 * @returns {Promise<Recording | undefined>}
 */
export async function recordingOf({ api, signal }, desktop) {
  return (await api.all("recordings", { desktop }, signal)).at(-1);
}

/**
 * None, if they cannot be had.
 * @param {Context} context
 * @param {string} desktop
 * @returns {Promise<Step[]>}
 */
export async function recentSteps(context, desktop) {
  try {
    const recording = await recordingOf(context, desktop);
    if (!recording) {
      return [];
    }
    const query = { cursor: Math.max(0, recording.next_step - RECENT_STEPS), damaged: "skip" };
    const steps = await context.api.all(`recordings/${recording.id}/steps`, query, context.signal);
    return steps
      .filter((step) => step.kind !== "damaged" && step.details?.help?.status !== "open")
      .slice(-RECENT_STEPS);
  } catch {
    return [];
  }
}

/** @param {Recording} recording */
export const summaryOf = ({ started_at, steps, lost_steps, bytes: size }) =>
  [
    `From ${date(started_at)}`,
    plural(steps, "step"),
    lost_steps && `${lost_steps} lost`,
    bytes(size),
  ]
    .filter(Boolean)
    .join(" · ");

/** @param {Recording} recording */
const row = (recording) =>
  h(
    "li",
    {},
    h(
      "a.recording",
      { href: `#/recordings/${recording.id}` },
      h("span.emblem", {}, icon("film")),
      h("div", {}, h("strong", {}, fullName(recording)), h("small")),
      badge("stopped", "Desktop deleted"),
      icon("forward"),
    ),
  );

/**
 * @param {Element} element
 * @param {Recording} recording
 */
function updateRow(element, recording) {
  const [summary, deleted] = element.querySelectorAll("small, .badge");
  redraw(summary, summaryOf(recording), () => [summaryOf(recording)]);
  deleted.toggleAttribute("hidden", !recording.ended_at);
}

/** @param {Context} context */
export function recordingsView(context) {
  /** @type {KeyedList<Recording>} */
  const rows = new KeyedList(h("ul.card", { hidden: true }), row);
  const vacancy = h("div.vacant", {}, notice("spinner", "Loading…"));
  /** @type {Recording[] | null} */
  let recordings = null;
  let most = PAGE_RECORDINGS;
  const older = button("Show older", null, () => show(PAGE_RECORDINGS));
  older.hidden = true;

  function show(more = 0) {
    const filter = search.value.trim().toLowerCase();
    const found = (recordings ?? []).filter((each) =>
      `${fullName(each)} ${each.desktop}`.toLowerCase().includes(filter),
    );
    most += more;
    rows.show(found.slice(0, most));
    [...rows.element.children].forEach((element, index) => updateRow(element, found[index]));
    rows.element.toggleAttribute("hidden", found.length === 0);
    vacancy.hidden = found.length > 0;
    older.hidden = found.length <= most;
    if (recordings) {
      redraw(vacancy, Boolean(filter), () => [
        filter
          ? notice("film", "No recording matches", "Search by owner, name or the desktop's id.")
          : notice(
              "film",
              "No recordings yet",
              "Each desktop's steps are kept here, with the screen before and after.",
            ),
      ]);
    }
  }

  const reload = follow(
    context,
    ["recordings"],
    async (signal) => {
      recordings = (await context.api.all("recordings", {}, signal)).reverse();
      show();
    },
    (error) => {
      recordings = null;
      show();
      redraw(vacancy, String(error), () => [failure("The recordings did not load", error, reload)]);
    },
  );
  const search = searchBox("Find a recording", (find) => {
    keepInAddress({ find });
    show();
  });
  search.value = place().query.get("find") ?? "";
  return [
    h("header.title.narrow", {}, h("div.heading", {}, h("h1", {}, "Recordings")), search),
    h("div.groups", {}, rows.element, vacancy, older),
  ];
}
