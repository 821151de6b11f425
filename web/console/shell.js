// The frame around every view: navigation, requests for help, and the choice of view by the
// address's fragment.

import { adminView } from "../admin/admin.js";
import { jobsView } from "../jobs/jobs.js";
import { fill, h, onAbort, redraw } from "../ui/dom.js";
import { clock, fullName, plural, sentence } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { themeButton } from "../ui/theme.js";
import { brand, menu, notice } from "../ui/widgets.js";
import { place } from "./address.js";
import { auditView } from "./audit.js";
import { Changes } from "./changes.js";
import { desktopView } from "./desktop.js";
import { Fleet } from "./fleet.js";
import { recordingsView } from "./recordings.js";
import { replayView } from "./replay.js";
import { snapshotsView } from "./snapshots.js";
import { wallView } from "./wall.js";

/** @typedef {import("./fleet.js").Context} Context */

const MAX_CALLS_SHOWN = 3;

/**
 * `list` is at #/PATH, and `one` at #/PATH/REST. `needs` is a permission.
 * @typedef {object} Section
 * @property {string} path
 * @property {string} title
 * @property {string} needs
 * @property {(context: Context) => Child[]} list
 * @property {(context: Context, rest: string) => Child[]} [one]
 */

/** @type {Section[]} */
const SECTIONS = [
  { path: "desktops", title: "Desktops", needs: "view", list: wallView, one: desktopView },
  { path: "jobs", title: "Jobs", needs: "view", list: jobsView, one: jobsView },
  { path: "snapshots", title: "Snapshots", needs: "view", list: snapshotsView },
  {
    path: "recordings",
    title: "Recordings",
    needs: "recordings",
    list: recordingsView,
    one: replayView,
  },
  { path: "audit", title: "Audit", needs: "audit", list: auditView },
  { path: "admin", title: "Admin", needs: "admin", list: adminView, one: adminView },
];

/**
 * The bare address shows the first section that the key opens.
 * @param {import("./api.js").Api} api
 */
function destination(api) {
  const { section: path, rest } = place();
  const section = path
    ? SECTIONS.find((each) => each.path === path)
    : (SECTIONS.find(({ needs }) => api.may(needs)) ?? SECTIONS[0]);
  return { section, rest, desktopId: section?.one === desktopView ? rest : "" };
}

/**
 * @param {Context} context
 * @returns {Child[]}
 */
function viewOf(context) {
  const { section, rest } = destination(context.api);
  if (!section || (rest && !section.one)) {
    return [notice("alert", "There is no such page")];
  }
  if (!context.api.may(section.needs)) {
    const text = `Your key lacks the permission "${section.needs}". The admin can give you one with it.`;
    const verb = section.title.endsWith("s") ? "are" : "is";
    return [notice("lock", `${section.title} ${verb} closed to you`, text)];
  }
  return rest && section.one ? section.one(context, rest) : section.list(context);
}

/**
 * Says when the page may be out of date.
 * @param {Changes} changes
 */
function outageBanner(changes) {
  const element = h("div.outage", { role: "status" });
  changes.addEventListener("trouble", () => {
    const { trouble, freshAt } = changes;
    redraw(element, String(trouble), () =>
      trouble
        ? [
            h("span.spinner"),
            h(
              "span",
              {},
              h("strong", {}, "This page may be out of date. "),
              `${sentence(trouble)} Last updated at ${clock(freshAt)}. Trying again…`,
            ),
          ]
        : [],
    );
  });
  return element;
}

/**
 * Requests for help on any desktop but the one that is open.
 * @param {Desktop[]} desktops
 */
function calls(desktops) {
  const rows = desktops
    .slice(0, MAX_CALLS_SHOWN)
    .map((desktop) =>
      h(
        "a.call",
        { href: `#/desktops/${desktop.id}` },
        icon("help"),
        h("strong", {}, `${fullName(desktop)} needs help`),
        h("span", {}, desktop.help[0].message),
        h("b", {}, "Open", icon("forward")),
      ),
    );
  const more = desktops.length - rows.length;
  const text = h("strong", {}, `And ${plural(more, "more desktop")}`);
  return [...rows, more > 0 && h("a.call", { href: "#/desktops?find=needs+help" }, text)];
}

/**
 * @param {import("./api.js").Api} api
 * @param {() => void} signOut
 * @param {AbortSignal} signal
 */
export function shell(api, signOut, signal) {
  const changes = new Changes(api, signal);
  const fleet = new Fleet({ api, changes, signal });
  const links = SECTIONS.filter(({ needs }) => api.may(needs)).map(({ path, title }) =>
    h("a", { href: `#/${path}` }, title),
  );
  const callers = h("div", { "aria-live": "polite" });
  const main = h("main", { tabindex: -1 }, notice("spinner", "Loading…"));
  /** @type {AbortController | null} */
  let visit = null;
  let hadDesktop = false;

  function showView() {
    visit?.abort();
    visit = new AbortController();
    fill(main, ...viewOf({ api, changes, fleet, signal: visit.signal }));
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  function update() {
    const { section, desktopId } = destination(api);
    const asking = (fleet.desktops ?? []).filter((desktop) => desktop.help.length > 0);
    const elsewhere = asking.filter((desktop) => desktop.id !== desktopId);
    const open = fleet.find(desktopId);
    const count = asking.length > 0 ? `(${asking.length}) ` : "";
    document.title = `${count}${open ? fullName(open) : (section?.title ?? "Not found")} · Hotdesk`;
    links.forEach(
      (link) => (link.ariaCurrent = link.hash === `#/${section?.path}` ? "page" : null),
    );
    redraw(
      callers,
      elsewhere.map((desktop) => desktop.help[0].id),
      () => calls(elsewhere),
    );
    // Nothing of a desktop stays in view once it is deleted or erased.
    if (fleet.desktops && (!visit || hadDesktop !== Boolean(open))) {
      hadDesktop = Boolean(open);
      showView();
    }
  }

  const navigate = () => {
    visit?.abort();
    visit = null;
    const { desktopId } = destination(api);
    if (desktopId && !fleet.find(desktopId)) {
      fleet.refresh(); // it may be newer than the list
    } else {
      update();
    }
  };
  addEventListener("hashchange", navigate, { signal });
  onAbort(signal, () => visit?.abort());
  fleet.onChange(update, signal);

  const account = menu(
    api.me.name,
    "person",
    () => [{ label: "Sign out", icon: "leave", run: signOut }],
    "quiet",
  );
  account.classList.add("account");
  const top = h("header.top", {}, brand(), h("nav", {}, ...links), themeButton(), account);
  return [top, outageBanner(changes), callers, main];
}
