// One desktop, large: its screen, the bar under it, and a panel beside it.

import { h, onAbort } from "../ui/dom.js";
import { complain, toast } from "../ui/toast.js";
import { controlBar } from "./control-bar.js";
import { curtain } from "./curtain.js";
import { helpRequests } from "./help.js";
import { Keyboard } from "./keyboard.js";
import { liveMarks } from "./marks.js";
import { livePicture } from "./picture.js";
import { Pointer } from "./pointer.js";
import { zoom } from "./zoom.js";

/**
 * @param {import("./live.js").Live} live it is disconnected when `signal` aborts
 * @param {{panel?: Child[], remedy: (state: Status["state"]) => Child}} parts
 * @param {AbortSignal} signal
 */
export function viewer(live, { panel, remedy }, signal) {
  // Whoever has taken control sees their own pointer, which does not lag.
  const wish = () => ({
    stream: { fps: 30, format: "jpeg", quality: 85, cursor: !live.hasControl },
  });
  const keyboard = new Keyboard(live, () => [...bar.querySelectorAll("button")].at(-1)?.focus());
  const screen = h("div.screen", {}, livePicture(live, wish, signal), liveMarks(live));
  const { frame, toggle } = zoom(screen);
  const bar = controlBar(live, keyboard.element, toggle);
  const stage = h("div.stage", {}, frame, keyboard.element, curtain(live, remedy));
  new Pointer(screen, live, keyboard);

  live.onChange(() => {
    screen.classList.toggle("acting", live.mayAct);
    screen.toggleAttribute("data-control", live.mayAct);
    if (live.status) {
      fitStage(stage, live.status.screen);
    }
  });
  live.onEvent((event) => event.event === "error" && complain(event.error));
  live.addEventListener("controllost", () =>
    toast("The connection was lost, so control goes back to the agent.", "alert"),
  );
  onAbort(signal, () => live.disconnect());

  return h(
    "div.viewer",
    {},
    h("section.theatre", { "aria-label": "Screen" }, stage, bar),
    h("aside.side", {}, helpRequests(live), panel && h("div.panel", {}, ...panel)),
  );
}

/**
 * @param {HTMLElement} stage
 * @param {Size} screen
 */
export function fitStage(stage, { width, height }) {
  stage.style.setProperty("--ratio", String(width / height));
  stage.style.setProperty("--width", `${width}px`);
}
