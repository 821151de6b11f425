// One identity as a whole: whether it is frozen or held, and its desktops.

import { listCard } from "../console/cards.js";
import { follow } from "../console/changes.js";
import { field, openDialog } from "../ui/dialog.js";
import { h, redraw } from "../ui/dom.js";
import { date } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { badge, button, menu, stateBadge } from "../ui/widgets.js";
import { openEraseDialog } from "./erasure.js";
import { openHoldDialog } from "./holds.js";
import { desktopSubject } from "./subjects.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 */
function openFreezeDialog({ api }, { path, name }) {
  const reason = h("input", { placeholder: "Optional" });
  openDialog({
    title: `Freeze ${name}?`,
    body: [
      h("p", {}, "Its keys and links stop working, and its desktops are suspended as they are."),
      field("Reason", reason),
    ],
    verb: "Freeze",
    danger: true,
    submit: async () => {
      await api.post(`${path}/freeze`, { reason: reason.value.trim() || undefined });
      toast(`Froze ${name}.`);
    },
  });
}

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 */
function openUnfreezeDialog({ api }, { path, name }) {
  openDialog({
    title: `Unfreeze ${name}?`,
    body: [h("p", {}, "Its desktops resume, and the same keys and links work again.")],
    verb: "Unfreeze",
    submit: async () => {
      await api.post(`${path}/unfreeze`);
      toast(`Unfroze ${name}.`);
    },
  });
}

/**
 * @param {Context} context
 * @param {Admin.Subject} subject
 * @param {() => void} [leave]
 */
const dataMenu = (context, subject, leave) =>
  menu(`More for ${subject.name}`, "more", () => [
    { label: "Place a legal hold", icon: "lock", run: () => openHoldDialog(context, subject) },
    {
      label: "Erase",
      icon: "trash",
      danger: true,
      run: () => openEraseDialog(context, subject, leave),
    },
  ]);

/**
 * The buttons for the page's title, and the banners below it.
 * @param {Context} context
 * @param {Admin.Subject} owner
 */
export function identityStatus(context, owner) {
  const freeze = button("Freeze", "pause", () => openFreezeDialog(context, owner));
  const more = dataMenu(context, owner, () => (location.hash = "#/admin/identities"));
  const buttons = h("div.buttons", { hidden: true }, freeze, more);
  const banners = h("div.banners", { role: "status" });

  /**
   * @param {string} tone
   * @param {string} state
   * @param {string} since
   * @param {string | null} reason
   * @param {Child} way
   */
  const banner = (tone, state, since, reason, way) =>
    h(
      "div",
      { "data-tone": tone },
      h("p", {}, h("strong", {}, state), ` since ${date(since)}${reason ? `: ${reason}` : "."}`),
      way,
    );

  /** @param {AbortSignal} signal */
  async function load(signal) {
    /** @type {[Admin.Limits, Admin.Hold[]]} */
    const [{ frozen_at, frozen_reason }, holds] = await Promise.all([
      context.api.get(`${owner.path}/limits`, {}, signal),
      context.api.all("holds", {}, signal),
    ]);
    const hold = holds.find(({ identity, desktop }) => identity === owner.name && !desktop);
    const unfreeze = button("Unfreeze", "play", () => openUnfreezeDialog(context, owner));
    const toHolds = h("a.button", { href: "#/admin/erasure" }, "See the holds");
    buttons.hidden = false;
    freeze.hidden = Boolean(frozen_at);
    redraw(banners, [frozen_at, frozen_reason, hold], () => [
      frozen_at && banner("starting", "Frozen", frozen_at, frozen_reason, unfreeze),
      hold && banner("help", "Under a legal hold", hold.placed_at, hold.reason, toHolds),
    ]);
  }

  // The cards below say why it did not load.
  follow(context, ["identities", "holds"], load, () => {
    buttons.hidden = true;
    redraw(banners, null, () => []);
  });
  return { buttons, banners };
}

/**
 * @param {Context} context
 * @param {Admin.Subject} owner
 */
export const desktopsCard = (context, owner) =>
  listCard(context, {
    title: "Desktops",
    kinds: ["desktops", "holds"],
    empty: "It has no desktop.",
    async load(signal) {
      /** @type {[Desktop[], Admin.Hold[]]} */
      const [desktops, holds] = await Promise.all([
        context.api.all("desktops", { identity: owner.name }, signal),
        context.api.all("holds", {}, signal),
      ]);
      return desktops.map(({ id, name, state, image }) => ({
        id,
        title: name,
        href: `#/desktops/${id}`,
        badges: [
          stateBadge(state),
          holds.some((hold) => hold.id === id) && badge("help", "Legal hold", "lock"),
        ],
        facts: [`Of the image ${image}`, id],
        commands: [
          dataMenu(context, { ...desktopSubject(context, id), name: `${owner.name} / ${name}` }),
        ],
      }));
    },
  }).element;
