// Times, sizes and counts, in the reader's own locale.

import { ABOUT_A_FILE, explain } from "./errors.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "short",
  hourCycle: "h23",
});

/** @param {string} time */
export const clock = (time) => CLOCK.format(new Date(time));

/** @param {string} time */
export const date = (time) => DATE.format(new Date(time));

/**
 * @param {number} count
 * @param {string} noun
 */
export const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @param {...(string | number | false | null | undefined)} facts those that are given */
export const listed = (...facts) => facts.filter(Boolean).join(" · ");

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * Any error, or a text of the service's, as a sentence for a person.
 * @param {unknown} error
 */
export function sentence(error) {
  const words = explain(error);
  return (ABOUT_A_FILE.test(words) ? words : capital(words)).replace(/(?<![.?!])$/, ".");
}

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(Math.floor(Math.log2(count || 1) / 10), 4);
  const value = count / 1024 ** power;
  const digits = value < 10 ? 1 : 0;
  return `${Number(value.toFixed(digits))}\u00a0${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * A link's holder is whatever its signer wrote, so an agent's word for it counts for nothing, and a
 * person's is shown as theirs.
 * @param {{kind: string, name?: string, holder?: string | null}} actor
 */
export function actorName({ kind, name = kind, holder }) {
  return holder && holder !== name && kind !== "agent" ? `${holder} (link from ${name})` : name;
}

/** @param {{identity: string, name: string}} desktop */
export const fullName = (desktop) => `${desktop.identity} / ${desktop.name}`;
