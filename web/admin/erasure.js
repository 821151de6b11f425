// Erasure. It always begins with a dry run.

import { card } from "../console/cards.js";
import { field, openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { plural } from "../ui/format.js";
import { wordInput } from "../ui/forms.js";
import { toast } from "../ui/toast.js";
import { button } from "../ui/widgets.js";
import { subjectOf } from "./holds.js";
import { subjectField } from "./subjects.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/** @param {Admin.Erasure} plan */
const reachOf = ({ desktops, snapshots, images, recordings, quarantined }) => [
  ...desktops.map(({ id }) => id),
  ...[snapshots, images, recordings, quarantined].flat(),
];

/** @param {Admin.Erasure} plan */
function drawPlan({ identity, desktops, snapshots, images, recordings, quarantined }) {
  const lines = [
    identity && `The identity ${identity}, with its keys, secrets, rules and jobs`,
    ...desktops.map(
      ({ id, identity: owner, name, deleted }) =>
        `${deleted ? "What is left of the" : "The"} desktop ${owner} / ${name ?? id}`,
    ),
    ...images.map((name) => `The image ${name}`),
    snapshots.length > 0 && plural(snapshots.length, "snapshot"),
    recordings.length > 0 && plural(recordings.length, "recording"),
    quarantined.length > 0 && plural(quarantined.length, "quarantined item"),
    "The details of their audit entries",
  ];
  const attributes = { tabindex: 0, "aria-label": "What would be erased" };
  return h("ul.plan", attributes, ...lines.map((line) => line && h("li", {}, line)));
}

/**
 * @param {Context} context
 * @param {Admin.Subject} subject
 * @param {() => void} [leave] is called once it is erased
 */
export async function openEraseDialog(context, { path, name }, leave) {
  /** @returns {Promise<Admin.Erasure>} */
  const dryRun = () => context.api.post(`${path}/erase`, { dry_run: true });
  const plan = await dryRun();
  const found = [h("p", {}, "A dry run found that this would destroy:"), drawPlan(plan)];
  if (plan.holds.length > 0) {
    const held = plan.holds.map((hold) => subjectOf(context, hold).name).join(", ");
    const text = `First release the legal hold on ${held}.`;
    openDialog({ title: `${name} cannot be erased`, body: [h("p.problem", {}, text), ...found] });
    return;
  }
  const owners = new Set([plan.identity, ...plan.desktops.map(({ identity }) => identity)]);
  owners.delete(null);
  const word = name.replaceAll(" ", "");
  const typed = wordInput({ autofocus: true });

  /** @param {AbortSignal} cancelled */
  async function submit(cancelled) {
    if (typed.value.replaceAll(" ", "") !== word) {
      throw new Error(`type ${word} to erase it`);
    }
    const shown = new Set(reachOf(plan));
    if (reachOf(await dryRun()).some((id) => !shown.has(id))) {
      throw new Error("it would now destroy more than is listed: cancel, and look again");
    }
    if (cancelled.aborted) {
      return;
    }
    await context.api.post(`${path}/erase`, { dry_run: false });
    toast(`Erased ${name}.`);
    leave?.();
  }

  openDialog({
    title: `Erase ${name}?`,
    body: [
      ...found,
      owners.size > 1 && h("p.problem", {}, `It reaches ${[...owners].join(" and ")}.`),
      h("p", {}, "This cannot be undone. Backups and exports are not reached."),
      field(`Type ${word} to confirm`, typed),
    ],
    verb: "Erase",
    danger: true,
    submit,
  });
}

/** @param {Context} context */
export function erasureCard(context) {
  async function choose() {
    const { elements, read } = await subjectField(context);
    openDialog({
      title: "What is to be erased?",
      body: [...elements, h("p", {}, "The dry run destroys nothing.")],
      verb: "Do a dry run",
      submit: async () => openEraseDialog(context, await read()),
    });
  }
  const hint = "Destroys an identity or a desktop with its snapshots, forks and recordings.";
  return card("Erasure", hint, [button("Erase…", "trash", choose)]);
}
