// An entry of the audit record, as a row that opens.

import { fill, h } from "../ui/dom.js";
import { actorName, capital, clock, date } from "../ui/format.js";
import { badge } from "../ui/widgets.js";

const SUMMARY_CHARACTERS = 200;
/** @type {Record<string, string>} */
export const TONES = { ok: "running", started: "stopped", failed: "failed", refused: "help" };

/**
 * All that an agent does is filed under the agent, so an entry's `identity` need not be its
 * target's.
 * @param {AuditEntry} entry
 */
function where({ actor, identity, desktop, desktop_identity, desktop_name }) {
  if (desktop_name) {
    return `${desktop_identity} / ${desktop_name}`;
  }
  return [actor.kind !== "agent" && identity, desktop].filter(Boolean).join(" / ");
}

/** @param {AuditEntry} entry */
function gist({ details, erased, code }) {
  if (!details) {
    return erased ? "Erased" : "Unreadable";
  }
  const fields = Object.entries(details)
    .filter(([name]) => !["route", "address", "events", "error"].includes(name))
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return [code, ...fields].filter(Boolean).join(" · ").slice(0, SUMMARY_CHARACTERS);
}

/**
 * An entry may be large, so all of it is drawn only when it is opened.
 * @param {AuditEntry} entry
 */
export function entryRow(entry) {
  const whole = h("pre");
  const summary = h(
    "summary",
    {},
    h("time", { datetime: entry.time, title: date(entry.time) }, clock(entry.time)),
    h(
      "div",
      {},
      h("span", {}, h("strong", {}, entry.event), ` by ${actorName(entry.actor)}`),
      h("small", {}, [where(entry), gist(entry)].filter(Boolean).join(" · ")),
    ),
    badge(TONES[entry.outcome], capital(entry.outcome)),
  );
  const toggle = () => fill(whole, JSON.stringify(entry, null, 2));
  return h("li", {}, h("details.audit-entry", { toggle }, summary, whole));
}

/** @param {AuditEntry} entry */
export const dayOf = ({ time }) =>
  new Date(time).toLocaleDateString(undefined, { dateStyle: "full" });
