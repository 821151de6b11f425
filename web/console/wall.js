// The wall of all desktops.

import { h, redraw } from "../ui/dom.js";
import { fullName, plural } from "../ui/format.js";
import { button, notice, searchBox } from "../ui/widgets.js";
import { keepInAddress, place } from "./address.js";
import { openCreateDialog } from "./create.js";
import { tileList } from "./tiles.js";

/**
 * What a search looks through.
 * @param {Desktop} desktop
 */
const textOf = (desktop) =>
  [fullName(desktop), desktop.state, desktop.id, desktop.help.length > 0 ? "needs help" : ""]
    .join(" ")
    .toLowerCase();

/** @param {import("./fleet.js").Context} context */
export function wallView(context) {
  const { api, fleet, signal } = context;
  const wall = tileList(context, h("ul.wall"));
  const summary = h("span.hint");
  const empty = h("div.vacant");
  const create = () =>
    api.mayCreate && button("New desktop", "plus", () => openCreateDialog(context), "primary");
  const search = searchBox("Find a desktop", (find) => {
    keepInAddress({ find });
    show();
  });
  search.value = place().query.get("find") ?? "";

  function show() {
    const all = fleet.desktops ?? [];
    const filter = search.value.trim().toLowerCase();
    const shown = all.filter((desktop) => textOf(desktop).includes(filter));
    const running = all.filter(({ state }) => state === "running").length;
    summary.textContent =
      all.length > 0 ? `${running} of ${plural(all.length, "desktop")} running` : "";
    wall.show(shown);
    empty.hidden = shown.length > 0;
    redraw(empty, all.length > 0, () => [
      all.length > 0
        ? notice("desktop", "No desktop matches", "Search by owner, name, state or id.")
        : notice(
            "desktop",
            "No desktops yet",
            "Each appears here, live, as soon as it is made.",
            create(),
          ),
    ]);
  }

  fleet.onChange(show, signal);
  const heading = h("div.heading", {}, h("h1", {}, "Desktops"), summary);
  return [
    h("header.title", {}, heading, h("div.buttons", {}, search, create())),
    wall.element,
    empty,
  ];
}
