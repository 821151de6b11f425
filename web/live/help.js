// An agent's open requests for help, with the means to answer them.

import { h, KeyedList } from "../ui/dom.js";
import { clock, sentence } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { whileBusy } from "../ui/widgets.js";
import { identify } from "./holder.js";

/** @typedef {import("./live.js").Live} Live */

/**
 * @param {Live} live
 * @param {Help} help
 */
function answerForm(live, help) {
  const label = "Your answer";
  const problem = h("p.problem", { role: "alert" });
  const input = () => {
    problem.textContent = "";
    live.drafts.set(help.id, text.value);
  };
  const text = h("input", { "aria-label": label, placeholder: label, autocomplete: "off", input });
  const send = h("button.button.primary", {}, "Send");

  async function answer() {
    if (!text.value.trim()) {
      text.focus();
      throw new Error("type an answer first");
    }
    if (await identify(live)) {
      await live.ask({ help: help.id, answer: text.value });
    }
  }

  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    whileBusy(send, answer).catch((error) => (problem.textContent = sentence(error)));
  };
  return h(
    "div.answer",
    {},
    h("form", { submit }, text, send),
    problem,
    h("small", {}, "Or take control, do it yourself, and hand back."),
  );
}

/** @param {Live} live */
export function helpRequests(live) {
  const list = new KeyedList(
    h("div.requests", { "aria-live": "polite" }),
    (/** @type {Help} */ help) =>
      h(
        "section.request",
        { "aria-label": "Request for help" },
        h("h2", {}, icon("help"), "The agent needs help", h("time", {}, clock(help.asked_at))),
        h("p", {}, help.message),
        answerForm(live, help),
      ),
  );
  live.onChange(() => {
    list.element.classList.toggle("answerable", live.scope === "assist");
    list.show(live.ending ? [] : (live.status?.help ?? []));
  });
  return list.element;
}
