// Images: committing, granting, deleting and pruning them.

import { listCard } from "../console/cards.js";
import { field, openDialog, select } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { bytes, capital, date, fullName, plural } from "../ui/format.js";
import { askFirst, checkbox, checkedName, wordInput } from "../ui/forms.js";
import { toast } from "../ui/toast.js";
import { badge, button, menu } from "../ui/widgets.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/** @param {Context} context */
function openCommitDialog({ api, fleet }) {
  if (!fleet.desktops?.length) {
    throw new Error("there is no desktop to make an image of");
  }
  const desktop = select(fleet.desktops.map((each) => [each.id, fullName(each)]));
  const name = wordInput({ maxlength: 64 });
  const replace = checkbox("Replace its owner's image of that name", false);

  async function submit() {
    const chosen = checkedName(name.value);
    if (!replace.input.checked && (await api.all("images")).some((each) => each.name === chosen)) {
      throw new Error(`there is an image named ${chosen} already`);
    }
    await api.post(`desktops/${desktop.value}/commit`, { name: chosen });
    toast(`The image ${chosen} is ready.`);
  }

  openDialog({
    title: "Make an image of a desktop",
    body: [
      h("p", {}, "It holds the desktop as it is now, with all that is open or signed in there."),
      field("Desktop", desktop),
      field("Name", name),
      replace.element,
    ],
    verb: "Commit",
    submit,
  });
}

/**
 * @param {Context} context
 * @param {Admin.Image} image
 */
async function openGrantsDialog({ api }, { name, identity, grants = [] }) {
  /** @type {Admin.Identity[]} */
  const identities = await api.all("identities");
  const boxes = identities
    .filter((each) => each.name !== identity)
    .map((each) => ({ other: each.name, ...checkbox(each.name, grants.includes(each.name)) }));

  async function submit() {
    for (const { other, input } of boxes) {
      if (input.checked !== input.defaultChecked) {
        const path = `images/${name}/grants/${other}`;
        await (input.checked ? api.put(path, {}) : api.delete(path));
        input.defaultChecked = input.checked;
      }
    }
    toast("The grants are saved.");
  }

  const legend = h("legend", {}, `Besides ${identity}`);
  openDialog({
    title: `Who may use ${name}`,
    body: [
      h("p", {}, "They get all that is in the image. Desktops stay when a grant is taken back."),
      boxes.length > 0
        ? h("fieldset.choices", {}, legend, ...boxes.map(({ element }) => element))
        : h("p", {}, "There is no other identity."),
    ],
    verb: "Save",
    submit,
  });
}

/** @param {Context} context */
async function openPruneDialog({ api }) {
  /** @type {Page<Admin.ImageVersion>} */
  const { items } = await api.post("images/prune", { dry_run: true });
  if (items.length === 0) {
    toast("There is no unused old version.");
    return;
  }
  const listed = items.map(({ name, version }) => `${name} ${version}`).join(", ");
  askFirst({
    title: `Remove ${plural(items.length, "old version")}?`,
    text: `Nothing here stands on ${listed}. A backup or an archive may still need one.`,
    verb: "Remove",
    run: () => api.post("images/prune"),
    done: "The old versions are removed.",
  });
}

/**
 * @param {Context} context
 * @param {Admin.Image} image
 * @returns {import("../console/cards.js").Row}
 */
function row(context, image) {
  const { name, identity, pool, grants = [] } = image;
  const remove = () =>
    askFirst({
      title: `Delete the image ${name}?`,
      text: identity
        ? "No new desktop can be made of it. Those that exist stay."
        : "All its versions go. Building it again will not give what a backup or archive needs.",
      verb: "Delete",
      run: () => context.api.delete(`images/${name}`),
      done: `The image ${name} is deleted.`,
    });
  const grant = () => openGrantsDialog(context, image);
  return {
    id: `${name} ${image.version}`,
    title: name,
    badges: [badge(identity ? "person" : "agent", capital(image.kind))],
    facts: [
      identity ? `For ${[identity, ...grants].join(", ")}` : "For everyone",
      `${bytes(image.memory_mib * 2 ** 20)} of memory`,
      plural(image.cpus, "processor"),
      `${bytes(image.disk_bytes)} disk`,
      pool.size > 0 && `${pool.ready} of ${pool.size} kept ready`,
      `made ${date(image.created_at)}`,
    ],
    commands: [
      menu(`Change ${name}`, "more", () => [
        identity !== null && { label: "Grant", icon: "person", run: grant },
        { label: "Delete", icon: "trash", danger: true, run: remove },
      ]),
    ],
  };
}

/** @param {Context} context */
export const imagesCard = (context) =>
  listCard(context, {
    title: "Images",
    hint: "Build and import images on the host, with hotdesk image.",
    buttons: [
      button("Prune", "trash", () => openPruneDialog(context)),
      button("Commit a desktop", "camera", () => openCommitDialog(context)),
    ],
    isMeasured: true,
    kinds: ["images", "desktops"],
    empty: "There is no image yet.",
    load: async (signal) =>
      (await context.api.all("images", {}, signal)).map((image) => row(context, image)),
  }).element;
