// The page of a watch link: /watch#DESKTOP?SIGNED_QUERY. The credential is in the fragment, so it
// reaches the service only when the socket opens. /watch?embed#… is the screen alone, for a frame in
// someone else's page.

import { activityList } from "./live/activity.js";
import { Live } from "./live/live.js";
import { viewer } from "./live/viewer.js";
import { fill, h, redraw } from "./ui/dom.js";
import { fullName } from "./ui/format.js";
import { themeButton } from "./ui/theme.js";
import { complain } from "./ui/toast.js";
import { brand, button, notice, stateBadge } from "./ui/widgets.js";

const heading = h("div.heading");
const isEmbedded = new URLSearchParams(location.search).has("embed");
const [visit] = /** @type {PerformanceNavigationTiming[]} */ (
  performance.getEntriesByType("navigation")
);

/**
 * @param {string} desktop
 * @param {string} query
 */
function watch(desktop, query) {
  const live = new Live({
    path: async () => `v1/desktops/${desktop}/ws?${query}`,
    renew: () => false,
  });
  const claims = new URLSearchParams(query);
  live.needsName = claims.get("scope") === "assist" && !claims.get("holder");
  live.onChange(() => {
    const { status, link, isLate } = live;
    const isCurrent = link === "open" && !isLate;
    document.title = [status && fullName(status), !isEmbedded && "Hotdesk"]
      .filter(Boolean)
      .join(" · ");
    redraw(heading, [status?.state, isCurrent], () =>
      status ? [h("h1", {}, fullName(status)), isCurrent && stateBadge(status.state)] : [],
    );
  });
  // Opening a link is asking for its desktop. Reloading it, or reconnecting, is not.
  let hasAsked = visit?.type === "navigate";
  live.onEvent((event) => {
    if (event.event === "hello") {
      if (hasAsked && event.state === "suspended") {
        live.resume().catch(complain);
      }
      hasAsked = false;
    }
  });
  /** @param {Status["state"]} state */
  const remedy = (state) =>
    state === "suspended" && button("Resume", "play", () => live.resume(), "primary");
  const panel = isEmbedded
    ? undefined
    : [h("header", {}, h("h2", {}, "Activity")), activityList(live)];
  live.connect();
  return viewer(live, { panel, remedy }, new AbortController().signal);
}

const [, desktop, query] = /^#(dsk_\w+)\?([^#]+)$/.exec(location.hash) ?? [];
const advice = "Copy the whole link, with everything after the #, or ask for a new one.";
document.body.classList.toggle("embedded", isEmbedded);
fill(
  document.body,
  !isEmbedded && h("header.top", {}, brand(), heading, themeButton()),
  h("main", {}, desktop ? watch(desktop, query) : notice("link", "This link is incomplete", advice)),
);
addEventListener("hashchange", () => location.reload());
