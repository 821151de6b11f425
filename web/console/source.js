// The console's own way to a desktop's socket.

import { hasScreen, Live } from "../live/live.js";
import { onAbort } from "../ui/dom.js";

const URL_LIFETIME_S = 600;
const RENEW_AFTER_MS = (URL_LIFETIME_S - 60) * 1000;

/**
 * A desktop's live state, connected only while `isWanted` and the desktop has a screen: connecting
 * to a suspended one would resume it. Call `follow` when the wish changes.
 * @param {import("./fleet.js").Context} context
 * @param {string} id
 * @param {"view" | "assist"} scope
 * @param {() => boolean} [isWanted]
 */
export function liveDesktop({ api, fleet, signal }, id, scope, isWanted = () => true) {
  /** Kept over reconnections, as control belongs to a URL. */
  let query = "";
  let expiresMs = 0;

  async function path() {
    if (Date.now() >= expiresMs) {
      const issued = await api.post(`desktops/${id}/urls`, { scope, expires_in: URL_LIFETIME_S });
      query = new URL(issued.ws_url).search;
      expiresMs = Date.now() + RENEW_AFTER_MS;
    }
    // The list may be two seconds old, or much older after an outage.
    return hasScreen(await api.get(`desktops/${id}`)) ? `v1/desktops/${id}/ws${query}` : null;
  }

  function renew() {
    expiresMs = 0;
    return true;
  }

  const live = new Live({ path, renew });

  function follow() {
    const desktop = fleet.find(id);
    if (!desktop) {
      live.end({ code: "not_found", message: "the desktop was deleted" });
      return;
    }
    if (isWanted() && (hasScreen(desktop) || live.link === "open")) {
      live.connect();
    } else {
      live.disconnect();
    }
    live.assume(desktop);
  }

  fleet.onChange(follow, signal);
  onAbort(signal, () => live.disconnect());
  return { live, follow };
}
