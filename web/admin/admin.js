// The admin's section, and the choice of its page by the address.
/// <reference path="types.d.ts" />

import { pageTitle } from "../console/cards.js";
import { h } from "../ui/dom.js";
import { backLink, notice } from "../ui/widgets.js";
import { identitiesCard, operatorsCard } from "./accounts.js";
import { erasureCard } from "./erasure.js";
import { holdsCard } from "./holds.js";
import { hostCard } from "./host.js";
import { desktopsCard, identityStatus } from "./identity.js";
import { imagesCard } from "./images.js";
import { keysCard } from "./keys.js";
import { limitsCards } from "./limits.js";
import { linksCard } from "./links.js";
import { rulesCard } from "./network.js";
import { refusalsCard } from "./refusals.js";
import { secretsCard } from "./secrets.js";
import { identitySubject } from "./subjects.js";
import { workersCard } from "./workers.js";

/** @typedef {import("../console/fleet.js").Context} Context */

/**
 * The first is the default. Each is at the last word of its title.
 * @typedef {Record<string, () => Child[]>} Tabs
 */

/** @param {string} title */
const slug = (title) => title.toLowerCase().replace(/.* /, "");

const nowhere = () => [notice("alert", "There is no such page")];

/**
 * @param {string} base
 * @param {Tabs} tabs
 * @param {string} [wanted]
 */
function tabbed(base, tabs, wanted) {
  const titles = Object.keys(tabs);
  const chosen = wanted ? titles.find((title) => slug(title) === wanted) : titles[0];
  const links = titles.map((title) =>
    h("a", { href: `${base}/${slug(title)}`, "aria-current": title === chosen && "page" }, title),
  );
  return [
    h("nav.tabs", { "aria-label": "Pages" }, ...links),
    ...(chosen ? tabs[chosen]() : nowhere()),
  ];
}

/**
 * @param {Context} context
 * @param {string} name
 * @param {string} [tab]
 */
function identityPage(context, name, tab) {
  const owner = identitySubject(name);
  const { buttons, banners } = identityStatus(context, owner);
  /** @type {Tabs} */
  const tabs = {
    Access: () => [keysCard(context, owner), secretsCard(context, owner)],
    Limits: () => limitsCards(context, owner),
    Network: () => [rulesCard(context, owner), refusalsCard(context, name)],
    Links: () => [linksCard(context, name)],
    Desktops: () => [desktopsCard(context, owner)],
  };
  return [
    pageTitle(name, backLink("#/admin/identities", "All identities"), buttons),
    banners,
    ...tabbed(`#/admin/identities/${name}`, tabs, tab),
  ];
}

/**
 * @param {Context} context
 * @param {string} name
 */
const operatorPage = (context, name) => [
  pageTitle(name, backLink("#/admin/operators", "All operators")),
  keysCard(context, { path: `operators/${encodeURIComponent(name)}`, name }),
];

/**
 * @param {Context} context
 * @param {string} name
 */
const workerPage = (context, name) => [
  pageTitle(name, backLink("#/admin/workers", "All workers")),
  hostCard(context, name),
];

const NAMED_PAGES = new Map([
  ["identities", identityPage],
  ["operators", operatorPage],
  ["workers", workerPage],
]);

/**
 * @param {Context} context
 * @param {string} [tab]
 */
function overview(context, tab) {
  /** @type {Tabs} */
  const tabs = {
    Identities: () => [identitiesCard(context)],
    Operators: () => [operatorsCard(context)],
    Network: () => [refusalsCard(context)],
    Links: () => [linksCard(context)],
    Images: () => [imagesCard(context)],
    "Holds and erasure": () => [holdsCard(context), erasureCard(context)],
    Host: () => [hostCard(context)],
    Workers: () => [workersCard(context)],
  };
  return [pageTitle("Administration"), ...tabbed("#/admin", tabs, tab)];
}

/**
 * @param {Context} context
 * @param {string} [path] what follows #/admin/
 */
export function adminView(context, path = "") {
  const [tab, name, part] = path.split("/");
  const page = name
    ? (NAMED_PAGES.get(tab)?.(context, name, part) ?? nowhere())
    : overview(context, tab);
  return [h("div.groups", {}, ...page)];
}
