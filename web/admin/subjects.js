// Identities and desktops, as what a rule, a hold or an erasure applies to.

import { field } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { fullName } from "../ui/format.js";
import { checkedName, wordInput } from "../ui/forms.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/**
 * @param {string} name
 * @returns {Admin.Subject}
 */
export const identitySubject = (name) => ({ path: `identities/${encodeURIComponent(name)}`, name });

/**
 * One that was deleted goes by its id.
 * @param {Context} context
 * @param {string} id
 * @returns {Admin.Subject}
 */
export function desktopSubject({ fleet }, id) {
  const desktop = fleet.find(id);
  return { path: `desktops/${id}`, name: desktop ? fullName(desktop) : id };
}

/**
 * @param {Context} context
 * @param {string} identity
 */
export const desktopsOf = ({ fleet }, identity) =>
  (fleet.desktops ?? []).filter((desktop) => desktop.identity === identity);

/**
 * A field that names an identity or a desktop, as the command line does.
 * @param {Context} context
 */
export async function subjectField(context) {
  const desktops = () => context.fleet.desktops ?? [];
  /** @type {Admin.Identity[]} */
  const identities = await context.api.all("identities");
  /** @param {Desktop} desktop */
  const spelt = ({ identity, name }) => `${identity}/${name}`;
  const options = [...identities.map(({ name }) => name), ...desktops().map(spelt)];
  const input = wordInput({ list: "admin-subjects" });
  const hint = "An identity's name, IDENTITY/DESKTOP, or the id of a desktop that was deleted.";

  async function read() {
    // The name may be new, or may have passed to another desktop.
    await context.fleet.refresh();
    const text = input.value.replaceAll(" ", "");
    const desktop = desktops().find((each) => spelt(each) === text);
    if (desktop || /^dsk_[a-z0-9]{20}$/.test(text)) {
      return desktopSubject(context, desktop?.id ?? text);
    }
    if (text.includes("/")) {
      throw new Error(`there is no desktop ${text}`);
    }
    return identitySubject(checkedName(input.value));
  }

  const list = h(
    "datalist",
    { id: "admin-subjects" },
    ...options.map((value) => h("option", { value })),
  );
  return { elements: [field("Identity or desktop", input, hint), list], read };
}
