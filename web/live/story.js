// What happened on a desktop, in words: for the live list and for replay alike.

import { h } from "../ui/dom.js";
import { actorName, capital, clock, sentence } from "../ui/format.js";
import { icon } from "../ui/icons.js";

/** @typedef {import("../ui/icons.js").IconName} IconName */
/** @typedef {{icon: IconName, title: string, aside?: string, quote?: string | null}} Words */

const MAX_QUOTE_CHARACTERS = 400;

/**
 * The first row that matches an action's name gives its icon.
 * @type {[RegExp, IconName][]}
 */
const ACTION_ICONS = [
  [/secret/, "lock"],
  [/click|mouse/, "pointer"],
  [/scroll/, "scroll"],
  [/^type/, "text"],
  [/key/, "keyboard"],
  [/wait/, "clock"],
  [/human/, "help"],
  [/window|open/, "desktop"],
];

/** @type {Record<string, string | undefined>} */
const ACTION_TITLES = {
  left_click: "Click",
  left_click_drag: "Drag",
  mouse_move: "Move the pointer",
  key: "Press",
  ask_human: "Ask for help",
};

/**
 * @param {Action} action
 * @returns {Words}
 */
function actionWords(action) {
  const points = action.path ?? [action.start_coordinate, action.coordinate];
  const ends = [points[0], points.at(-1)].flatMap((point) => point?.join(", ") ?? []);
  const asides = [
    action.role,
    action.element && `into ${action.element.label ?? action.element.name ?? "a field"}`,
    action.button,
    action.scroll_direction,
    ends.join(" → "),
    action.repeat && `${action.repeat} times`,
    action.duration && `${action.duration} s`,
  ];
  return {
    icon: ACTION_ICONS.find(([pattern]) => pattern.test(action.action))?.[1] ?? "eye",
    title: ACTION_TITLES[action.action] ?? capital(action.action.replaceAll("_", " ")),
    aside: asides.filter(Boolean).join(" · "),
    quote:
      action.text ?? action.title ?? action.message ?? action.name ?? action.label ?? action.target,
  };
}

/**
 * @param {Help} help
 * @returns {Words}
 */
function helpWords({ status, by, message }) {
  const titles = {
    open: "Waiting for help",
    answered: `${by} answered`,
    handed_back: `${by} helped`,
    timed_out: "Nobody answered",
    cancelled: "No longer waiting for help",
  };
  return { icon: "help", title: titles[status], quote: status === "open" ? message : null };
}

/**
 * @param {Happening} happening
 * @returns {Words}
 */
export function wordsOf({ kind, action, details }) {
  if (action) {
    return actionWords(action);
  }
  if (details?.help) {
    return helpWords(details.help);
  }
  if (kind === "private" || details?.private) {
    return { icon: "lock", title: "Private interval", aside: details?.holder ?? undefined };
  }
  if (kind === "control") {
    const title = details?.holder ? `${details.holder} has control` : "Control returned";
    return { icon: "person", title };
  }
  if (kind === "restored") {
    return {
      icon: "restore",
      title: details?.snapshot ? "Restored a snapshot" : "Reset to its image",
    };
  }
  if (kind === "reconnected") {
    return { icon: "link", title: "Reconnected" };
  }
  return { icon: "power", title: capital(details?.state ?? kind), quote: details?.reason };
}

/**
 * What colours it.
 * @param {Happening} happening
 */
export function toneOf({ kind, error, actor, action }) {
  if (error) {
    return "failed";
  }
  if (kind === "help" || action?.action === "ask_human") {
    return "help";
  }
  const isPerson = kind === "control" || kind === "private" || (action && actor?.kind !== "agent");
  return isPerson ? "person" : action ? "agent" : "system";
}

/**
 * @param {Happening} happening
 * @param {string} [note]
 */
export function storyEntry(happening, note) {
  const { action, actor, error, time } = happening;
  const words = wordsOf(happening);
  const isLong = (words.quote?.length ?? 0) > MAX_QUOTE_CHARACTERS;
  const quote = words.quote
    ?.slice(0, MAX_QUOTE_CHARACTERS)
    .replaceAll("\n", "↵")
    .replaceAll("\t", "⇥");
  const by = (action || happening.kind === "restored") && actor && actorName(actor);
  return h(
    "span.entry",
    { "data-tone": toneOf(happening) },
    h("span.emblem", {}, icon(words.icon)),
    h(
      "span.what",
      {},
      h("strong", {}, words.title),
      " ",
      h("span.aside", {}, [words.aside, by].filter(Boolean).join(" · ")),
    ),
    h("time", { datetime: time }, clock(time)),
    quote && h("code", {}, quote, isLong && "…"),
    error && h("span.problem", {}, sentence(error)),
    note && h("small", {}, note),
  );
}
