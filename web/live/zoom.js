// The screen at its actual size, to be scrolled, where the window is too small to read it.

import { h } from "../ui/dom.js";
import { button } from "../ui/widgets.js";

/**
 * `frame` holds the screen, and `toggle` is the button.
 * @param {HTMLElement} screen
 */
export function zoom(screen) {
  const frame = h("div.frame", { role: "group", "aria-label": "The screen" }, screen);
  const flip = () => {
    const isZoomed = frame.classList.toggle("zoomed");
    toggle.ariaPressed = String(isZoomed);
    frame.tabIndex = isZoomed ? 0 : -1;
    frame.scrollTo(
      (frame.scrollWidth - frame.clientWidth) / 2,
      (frame.scrollHeight - frame.clientHeight) / 2,
    );
  };
  const toggle = button("Zoom", "zoom", flip, "bare");
  toggle.ariaPressed = "false";
  return { frame, toggle };
}
