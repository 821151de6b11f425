// The admin's form for a new desktop.

import { showKey } from "../admin/keys.js";
import { field, openDialog, select } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { fullName } from "../ui/format.js";
import { toast } from "../ui/toast.js";

/** @param {import("./fleet.js").Context} context */
export async function openCreateDialog({ api, fleet }) {
  /** @type {{name: string}[][]} */
  const [images, identities] = await Promise.all([api.all("images"), api.all("identities")]);
  if (images.length === 0) {
    throw new Error("there is no image yet: make one with hotdesk image build");
  }
  const known = new Set(identities.map(({ name }) => name));
  const word = { required: true, maxlength: 64, autocapitalize: "off", spellcheck: "false" };
  const owner = h("input", { ...word, list: "identities", autocomplete: "off" });
  const name = h("input", { ...word, value: "default" });
  const image = select(images.map((each) => [each.name, each.name]));
  /**
   * Shown once this form has closed, so that they cover no error.
   * @type {Admin.NewKey[]}
   */
  const newKeys = [];
  const made = h("p", { hidden: true });

  async function submit() {
    const wish = { identity: owner.value.trim(), name: name.value.trim(), image: image.value };
    if (!known.has(wish.identity)) {
      newKeys.push(await api.post("identities", { name: wish.identity }));
      made.textContent = `${wish.identity} now exists. Its key is shown when this form closes.`;
      made.hidden = false;
      known.add(wish.identity);
    }
    const desktop = await api.post("desktops", wish);
    toast(`${fullName(desktop)} is ready.`);
    await fleet.refresh();
    location.hash = `#/desktops/${desktop.id}`;
  }

  openDialog({
    title: "New desktop",
    body: [
      field("Owner", owner, "An agent's identity. A name that is new makes one."),
      h("datalist", { id: "identities" }, ...[...known].map((value) => h("option", { value }))),
      field("Name", name, "An owner has one desktop of each name."),
      field("Image", image),
      made,
    ],
    verb: "Create",
    submit,
    closed: () => newKeys.splice(0).forEach(showKey),
  });
}
