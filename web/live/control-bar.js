// Under the screen: who has control, and the buttons that take it, use it and give it back.

import { field, openDialog } from "../ui/dialog.js";
import { h, redraw } from "../ui/dom.js";
import { badge, button, menu } from "../ui/widgets.js";
import { identify } from "./holder.js";
import { LEAVE_KEYS } from "./keyboard.js";
import { chord } from "./keysyms.js";

/** @typedef {import("./live.js").Live} Live */

/** Keys that a phone lacks, laid out in rows of three. They are often pressed several times. */
const MOVING_KEYS = {
  Home: "Home",
  "↑ Up": "ArrowUp",
  End: "End",
  "← Left": "ArrowLeft",
  "↓ Down": "ArrowDown",
  "→ Right": "ArrowRight",
  "Page Up": "PageUp",
  "Page Down": "PageDown",
  Delete: "Delete",
};

/** Others that it lacks, and those that a browser keeps for itself. */
const SPECIAL_KEYS = {
  Escape: ["Escape"],
  Tab: ["Tab"],
  Enter: ["Enter"],
  "Ctrl+N": ["Control", "n"],
  "Ctrl+T": ["Control", "t"],
  "Ctrl+W": ["Control", "w"],
  "Alt+Tab": ["Alt", "Tab"],
  "Ctrl+Alt+Delete": ["Control", "Alt", "Delete"],
};

/**
 * @param {Live} live
 * @param {() => void} closed
 */
function openTypeDialog(live, closed) {
  const text = h("textarea", { rows: 4, required: true, spellcheck: "false" });
  openDialog({
    title: "Type text",
    body: [field("Text", text, "It is typed key by key, so it works where pasting does not.")],
    verb: "Type",
    submit: (cancelled) => live.ask({ actions: [{ action: "type", text: text.value }] }, cancelled),
    closed,
  });
}

/**
 * @param {Live} live
 * @returns {Child[]}
 */
function standing({ isUp, isLate, status, hasControl, mayAct, scope }) {
  /** @param {string} text */
  const hint = (text) => h("span.hint", {}, text);
  const control = status?.control;
  if (!isUp) {
    return [badge("stopped", "Not live")];
  }
  if (isLate) {
    return [badge("help", "May be out of date", "clock")];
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
  // On a phone the focus would raise a keyboard over the screen.
  const backToScreen = () => matchMedia("(pointer: coarse)").matches || focusKeyboard();
  /** @param {boolean} inPrivate */
  const take = (inPrivate) => async () => {
    if (await identify(live)) {
      await live.takeControl(inPrivate);
      backToScreen();
    }
  };
  if (!live.mayAct) {
    return live.isUp && live.scope === "assist" && !control
      ? [
          button("Take in private", "lock", take(true)),
          button("Take control", "pointer", take(false), "primary"),
        ]
      : [];
  }
  const keys = [
    ...Object.entries(MOVING_KEYS).map(([label, name]) => ({
      label,
      repeats: true,
      run: () => live.ask({ input: chord(name) }),
    })),
    ...Object.entries(SPECIAL_KEYS).map(([label, names]) => ({
      label,
      run: () => live.ask({ input: chord(...names) }).then(backToScreen),
    })),
  ];
  return [
    h("span.touch-only", {}, button("Keyboard", "keyboard", focusKeyboard)),
    button("Type text", "text", () => openTypeDialog(live, backToScreen)),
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
 * @param {HTMLElement} keyboard the field that takes the keys
 * @param {HTMLElement} zoomButton
 */
export function controlBar(live, keyboard, zoomButton) {
  const focusKeyboard = () => keyboard.focus({ preventScroll: true });
  const who = h("div.standing", { role: "status" });
  const buttons = h("div.buttons");
  live.onChange(() => {
    // The event that says who has control comes before the reply that says it is this page.
    if (!live.isTaking) {
      const inputs = [live.link, live.isUp, live.status?.control, live.hasControl];
      redraw(who, [inputs, live.isLate], () => standing(live));
      redraw(buttons, inputs, () => commands(live, focusKeyboard));
    }
  });
  const sizes = h(
    "div.sizes",
    {},
    zoomButton,
    document.fullscreenEnabled && button("Full screen", "expand", toggleFullScreen, "bare"),
  );
  /**
   * What is typed after a click here is still meant for the guest.
   * @param {Event} event
   */
  const mousedown = (event) => document.activeElement === keyboard && event.preventDefault();
  return h("div.bar", { mousedown }, who, buttons, sizes);
}
