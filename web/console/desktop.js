// One desktop, large, with its activity and its snapshots.

import { activityList } from "../live/activity.js";
import { viewer } from "../live/viewer.js";
import { h, redraw } from "../ui/dom.js";
import { bytes, date, fullName, listed, plural } from "../ui/format.js";
import { backLink, badge, button, menu, notice, segments, stateBadge } from "../ui/widgets.js";
import { desktopCommands, wakeCommand } from "./commands.js";
import { recentSteps, recordingOf } from "./recordings.js";
import { openShareDialog } from "./share.js";
import { openSnapshotDialog } from "./snapshot-commands.js";
import { snapshotPanel } from "./snapshots.js";
import { liveDesktop } from "./source.js";
import { tileList } from "./tiles.js";

/** @typedef {import("./fleet.js").Context} Context */

/** @param {Desktop} desktop */
const facts = ({ image, cpus, memory_mib, keyboard, worker }) =>
  listed(
    `Image ${image}`,
    plural(cpus, "CPU"),
    bytes(memory_mib * 2 ** 20),
    `Keyboard ${keyboard}`,
    worker ? `On ${worker}` : null,
  );

/** @param {Desktop} desktop */
const loss = ({ lost }) =>
  lost?.since
    ? badge("help", `Lost its work from ${date(lost.since)} to ${date(lost.at)}`, "alert")
    : null;

/**
 * @param {Context} context
 * @param {string} id
 */
async function openReplay(context, id) {
  const recording = await recordingOf(context, id);
  if (!recording) {
    throw new Error("nothing has been recorded on this desktop");
  }
  location.hash = `#/recordings/${recording.id}`;
}

/**
 * A wide window keeps the others in sight.
 * @param {Context} context
 * @param {string} id
 */
function otherDesktops(context, id) {
  const { fleet, signal } = context;
  const others = tileList(context, h("ul.others", { "aria-label": "Other desktops" }));
  fleet.onChange(() => others.show(fleet.desktops?.filter((each) => each.id !== id) ?? []), signal);
  return others.element;
}

/**
 * @param {Context} context
 * @param {string} id
 */
export function desktopView(context, id) {
  const { api, fleet, signal } = context;
  const desktop = fleet.find(id);
  if (!desktop) {
    const back = h("a.button", { href: "#/desktops" }, "All desktops");
    return [notice("desktop", "There is no such desktop", "It may have been deleted.", back)];
  }
  const { live } = liveDesktop(context, id, api.may("act", desktop) ? "assist" : "view");
  const current = () => ({ ...desktop, state: live.status?.state ?? desktop.state });

  const recorded = api.may("recordings", desktop) ? () => recentSteps(context, id) : undefined;
  const panes = {
    Activity: activityList(live, recorded),
    Snapshots: snapshotPanel(context, desktop),
  };
  /** @param {string} chosen */
  const showPane = (chosen) => {
    Object.entries(panes).forEach(([name, pane]) => (pane.hidden = name !== chosen));
    tabs.show(chosen);
  };
  const tabs = segments("Panel", Object.keys(panes), showPane);
  showPane("Activity");

  const snapshot = () => openSnapshotDialog(context, desktop, () => showPane("Snapshots"));
  const buttons = h(
    "div.buttons",
    {},
    api.may("recordings", desktop) && button("Replay", "film", () => openReplay(context, id)),
    api.may("snapshot", desktop) && button("Snapshot", "camera", snapshot),
    button("Share", "link", () => openShareDialog(context, desktop)),
    menu("More commands", "more", () => desktopCommands(context, current())),
  );
  const state = h("span");
  live.onChange(() => {
    buttons.hidden = live.link === "ended";
    state.hidden = buttons.hidden || live.link === "lost" || live.isLate;
    redraw(state, current().state, () => [stateBadge(current().state)]);
  });

  const remedy = () => {
    const wake = wakeCommand(context, current());
    return wake && button(wake.label, wake.icon ?? null, wake.run, "primary");
  };
  const [warning, about] = [h("span"), h("span.hint.facts")];
  fleet.onChange(() => {
    const now = fleet.find(id) ?? desktop;
    about.textContent = facts(now);
    warning.hidden = !now.lost?.since;
    redraw(warning, now.lost?.at ?? "", () => [loss(now)]);
  }, signal);
  const heading = h(
    "div.heading",
    {},
    backLink("#/desktops", "All desktops"),
    h("h1", {}, fullName(desktop)),
    state,
    warning,
    about,
  );
  const panel = [h("header", {}, tabs.element), ...Object.values(panes)];
  return [
    h("header.title", {}, heading, buttons),
    h("div.desk", {}, viewer(live, { panel, remedy }, signal), otherDesktops(context, id)),
  ];
}
