// A fleet's workers: their states, and draining them.

import { command, listCard } from "../console/cards.js";
import { onAbort } from "../ui/dom.js";
import { capital, plural } from "../ui/format.js";
import { askFirst } from "../ui/forms.js";
import { complain, toast } from "../ui/toast.js";
import { badge } from "../ui/widgets.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/** No event tells of a worker's state. */
const RELOAD_MS = 5000;
const TONES = { ready: "running", draining: "help", lost: "failed" };

/**
 * @param {Context} context
 * @param {Admin.Worker} worker
 * @param {() => Promise<void>} reload
 * @returns {import("../console/cards.js").Row}
 */
function row({ api }, { name, state, version, desktops, free_desktops }, reload) {
  const path = `workers/${name}`;
  // A drain takes minutes, so the dialog does not wait for it.
  const startDrain = async () =>
    void api
      .post(`${path}/drain`)
      .then(() => toast(`${name} is empty.`), complain)
      .then(reload);
  const drain = () =>
    askFirst({
      title: `Drain ${name}?`,
      text: "Its desktops move to other workers, and each pauses while it does. It takes no new ones.",
      verb: "Drain",
      run: startDrain,
      done: `Draining ${name}.`,
    });
  const resume = () => api.post(`${path}/resume`).then(reload);
  const forget = () =>
    askFirst({
      title: `Forget ${name}?`,
      text: "Do this only if it will not come back. It is refused if the worker has the only copy of anything.",
      verb: "Forget",
      run: () => api.delete(path).then(reload),
      done: `${name} is forgotten.`,
    });
  return {
    id: `${name} ${state === "lost"}`,
    title: name,
    href: state === "lost" ? undefined : `#/admin/${path}`,
    badges: [badge(TONES[state], capital(state))],
    facts: [
      plural(desktops, "desktop"),
      state === "ready" && `room for ${free_desktops.toLocaleString()} more`,
      `version ${version}`,
    ],
    commands: [
      state === "ready" && command("Drain", name, drain),
      state === "draining" && command("Resume", name, resume),
      state === "lost" && desktops === 0 && command("Forget", name, forget),
    ],
  };
}

/** @param {Context} context */
export function workersCard(context) {
  /** @type {ReturnType<typeof listCard>} */
  const card = listCard(context, {
    title: "Workers",
    hint: "The hosts that run a fleet's desktops.",
    search: "Find a worker",
    kinds: ["desktops"],
    empty: "This service is a single host.",
    load: async (signal) =>
      (await context.api.all("workers", {}, signal)).map((each) => row(context, each, card.reload)),
  });
  const timer = setInterval(() => document.hidden || card.reload(), RELOAD_MS);
  onAbort(context.signal, () => clearInterval(timer));
  return card.element;
}
