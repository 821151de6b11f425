// Under the screen: who has control, and the buttons that take it, use it and give it back.

import { field, openDialog } from "../ui/dialog.js";
import { h, redraw } from "../ui/dom.js";
import { badge, button, menu } from "../ui/widgets.js";
import { LEAVE_KEYS } from "./keyboard.js";
import { chord } from "./keysyms.js";

/** @typedef {import("./live.js").Live} Live */

/** Keys that a browser keeps for itself, or that a phone lacks. */
const SPECIAL_KEYS = {
  Escape: ["Escape"],
  Tab: ["Tab"],
  "Page Up": ["PageUp"],
  "Page Down": ["PageDown"],
  "Alt+Tab": ["Alt", "Tab"],
  "Ctrl+N": ["Control", "n"],
  "Ctrl+T": ["Control", "t"],
  "Ctrl+W": ["Control", "w"],
  "Ctrl+Alt+Delete": ["Control", "Alt", "Delete"],
};

/** @param {Live} live */
function openTypeDialog(live) {
  const text = h("textarea", { rows: 4, required: true, spellcheck: "false" });
  openDialog({
    title: "Type text",
    body: [field("Text", text, "It is typed key by key, so it works where pasting does not.")],
    verb: "Type",
    submit: () => live.ask({ actions: [{ action: "type", text: text.value }] }),
  });
}

/**
 * @param {Live} live
 * @returns {Child[]}
 */
function standing({ isUp, status, hasControl, mayAct, scope }) {
  /** @param {string} text */
  const hint = (text) => h("span.hint", {}, text);
  const control = status?.control;
  if (!isUp) {
    return [badge("stopped", "Not live")];
  }
  if (hasControl && control?.private) {
    return [badge("person", "You have control, in private", "lock"), hint("Nobody else sees it.")];
  }
  if (mayAct) {
    const text = hasControl ? "You have control" : "You can use this desktop";
    return [
      badge("person", text, "person"),
      h("span.hint.mouse-only", {}, `${LEAVE_KEYS} frees your keyboard.`),
    ];
  }
  if (control) {
    return [badge("person", `${control.holder} has control`, control.private ? "lock" : "person")];
  }
  return [
    badge("running", "Live"),
    hint(scope === "view" ? "View only" : "The agent has control."),
  ];
}

/**
 * @param {Live} live
 * @param {() => void} focusKeyboard
 * @returns {Child[]}
 */
function commands(live, focusKeyboard) {
  const control = live.status?.control;
  /** @param {boolean} inPrivate */
  const take = (inPrivate) => async () => {
    await live.takeControl(inPrivate);
    if (matchMedia("(pointer: fine)").matches) {
      focusKeyboard();
    }
  };
  if (!live.mayAct) {
    // A control that is still held in this link's name may be a connection of ours that broke.
    return live.isUp && live.scope === "assist" && (!control || control.holder === live.holder)
      ? [
          button("Take in private", "lock", take(true)),
          button("Take control", "pointer", take(false), "primary"),
        ]
      : [];
  }
  const keys = Object.entries(SPECIAL_KEYS).map(([label, names]) => ({
    label,
    run: () => live.ask({ input: chord(...names) }).then(focusKeyboard),
  }));
  return [
    h("span.touch-only", {}, button("Keyboard", "keyboard", focusKeyboard)),
    button("Type text", "text", () => openTypeDialog(live)),
    menu("Keys", "keyboard", () => keys, "plain"),
    live.hasControl &&
      button(control?.private ? "End private" : "Go private", "lock", take(!control?.private)),
    live.hasControl && button("Hand back", "check", () => live.handBack(), "primary"),
  ];
}

const toggleFullScreen = () =>
  document.fullscreenElement
    ? document.exitFullscreen()
    : document.documentElement.requestFullscreen();

/**
 * @param {Live} live
 * @param {() => void} focusKeyboard
 */
export function controlBar(live, focusKeyboard) {
  const who = h("div.standing", { role: "status" });
  const buttons = h("div.buttons");
  live.onChange(() => {
    const inputs = [live.link, live.status?.state, live.status?.control, live.hasControl];
    redraw(who, inputs, () => standing(live));
    redraw(buttons, inputs, () => [
      ...commands(live, focusKeyboard),
      document.fullscreenEnabled && button("Full screen", "expand", toggleFullScreen, "bare"),
    ]);
  });
  return h("div.bar", {}, who, buttons);
}
