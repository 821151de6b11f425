// How the states of jobs, runs and rows are put to a person.

import { h } from "../ui/dom.js";
import { capital, date, listed, plural } from "../ui/format.js";
import { badge } from "../ui/widgets.js";

/**
 * Each one's tone, in the order in which the bar of progress has them.
 * @type {Record<Jobs.RowState, string>}
 */
export const ROW_STATES = {
  done: "running",
  rejected: "person",
  skipped: "stopped",
  failed: "failed",
  held: "help",
  running: "starting",
  pending: "waiting",
};

/** @type {Record<Jobs.RunState, string>} */
export const RUN_STATES = {
  waiting: "stopped",
  queued: "stopped",
  running: "starting",
  done: "running",
  needs_attention: "help",
  failed: "failed",
  cancelled: "stopped",
  skipped: "stopped",
};

/** @type {Record<string, string | undefined>} */
const CAUSES = {
  no_file: "no file was waiting for this start",
  missed: "the service was not running at this start",
  overrun: "the run before it had not ended",
};

/** @param {string} state */
export const stateName = (state) => capital(state.replace("_", " "));

/** @param {Jobs.Run} run */
export const isUnderWay = ({ state }) => state === "queued" || state === "running";

/** @param {Jobs.Run} run */
export const runBadge = ({ state, cancelling }) =>
  badge(RUN_STATES[state], state === "running" && cancelling ? "Stopping" : stateName(state));

/** @param {Jobs.Row} row */
export const rowBadge = ({ state }) => badge(ROW_STATES[state], stateName(state));

/** @param {Jobs.Run} run */
const countsOf = ({ counts }) =>
  Object.entries(ROW_STATES)
    .map(([state, tone]) => ({ state, tone, count: counts[/** @type {Jobs.RowState} */ (state)] }))
    .filter(({ count }) => count > 0);

/** @param {Jobs.Run} run */
export const tally = (run) =>
  listed(...countsOf(run).map(({ state, count }) => `${count.toLocaleString()} ${state}`));

/**
 * A picture of `tally`, which belongs beside it.
 * @param {Jobs.Run} run
 */
export function progressBar(run) {
  const parts = countsOf(run).map(({ tone, count }) => {
    const part = h("i", { "data-tone": tone });
    part.style.flexGrow = String(count);
    return part;
  });
  return parts.length > 0 && h("span.progress", { "aria-hidden": "true" }, ...parts);
}

/** @param {Jobs.Run} run */
export const runFacts = ({ state, cause, trigger, created_at, started_at, interruptions }) =>
  listed(
    started_at ? `started ${date(started_at)}` : date(created_at),
    state === "waiting" ? "for the schedule's next start" : trigger === "schedule" && "on schedule",
    CAUSES[cause ?? ""],
    interruptions && `went on after ${plural(interruptions, "interruption")}`,
  );

/** @param {Jobs.Job} job */
export const jobFacts = ({ flow, desktops, schedule, time_zone, next_start_at }) =>
  listed(
    `${flow} on ${desktops.join(", ")}`,
    schedule ? `schedule ${schedule} in ${time_zone}` : "no schedule",
    next_start_at && `next start ${date(next_start_at)}`,
  );

/**
 * @param {Record<string, string | string[]>} values by name
 */
export const valueList = (values) =>
  h(
    "dl.values",
    {},
    ...Object.entries(values).flatMap(([name, value]) => [
      h("dt", {}, name),
      h("dd", {}, [value].flat().join("\n")),
    ]),
  );
