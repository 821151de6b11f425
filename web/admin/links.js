// The links that were issued and still work.

import { command, listCard } from "../console/cards.js";
import { date, plural } from "../ui/format.js";
import { askFirst } from "../ui/forms.js";
import { badge } from "../ui/widgets.js";
import { desktopSubject } from "./subjects.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/** @type {Record<string, string>} */
const SCOPES = { view: "Watch link", assist: "Assist link", control: "Control link" };

/**
 * @param {Context} context
 * @param {Admin.Link} link
 * @returns {import("../console/cards.js").Row}
 */
function row(context, { id, desktop, scope, port, holder, signed_by, expires_at, connections }) {
  const kind = port ? `Link to port ${port}` : (SCOPES[scope ?? ""] ?? "Link");
  const title = `${kind}${holder ? ` for ${holder}` : ""}`;
  const to = desktopSubject(context, desktop).name;
  const hasExpired = Date.parse(expires_at) <= Date.now();
  const revoke = () =>
    askFirst({
      title: "Revoke this link?",
      text:
        `${title}, to ${to}, signed by ${signed_by.name}. ` +
        "Whoever is connected by it is cut off. Other links stay.",
      verb: "Revoke",
      run: () => context.api.delete(`urls/${id}`),
      done: "The link is revoked.",
    });
  return {
    id,
    title,
    badges: [connections > 0 && badge("running", plural(connections, "connection"))],
    facts: [
      to,
      `signed by ${signed_by.name}`,
      `${hasExpired ? "expired" : "expires"} ${date(expires_at)}`,
      id,
    ],
    commands: [command("Revoke", `${title} to ${to}`, revoke)],
  };
}

/**
 * @param {Context} context
 * @param {string} [identity] without it, those to everyone's desktops
 */
export const linksCard = (context, identity) =>
  listCard(context, {
    title: "Issued links",
    hint: "Newest first. Links that were signed offline are not known here.",
    search: "Find a link",
    isMeasured: true,
    kinds: ["urls", "keys", "desktops", "identities"],
    empty: "No link is open.",
    load: async (signal) =>
      (await context.api.all("urls", { identity }, signal)).map((link) => row(context, link)),
  }).element;
