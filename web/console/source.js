// The console's own way to a desktop's socket.

import { hasScreen, Live } from "../live/live.js";
import { onAbort } from "../ui/dom.js";

const URL_LIFETIME_S = 600;
const RENEW_AFTER_MS = (URL_LIFETIME_S - 60) * 1000;

/**
 * A desktop's live state. With `isWanted`, it is connected only while that holds and the desktop has
 * a screen; call `follow` when the wish changes.
 * @param {import("./fleet.js").Context} context
 * @param {string} id
 * @param {"view" | "assist"} scope
 * @param {() => boolean} [isWanted]
 */
export function liveDesktop({ api, fleet, signal }, id, scope, isWanted) {
  let query = "";
  let expiresMs = 0;

  async function path() {
    if (Date.now() >= expiresMs) {
      const issued = await api.post(`desktops/${id}/urls`, { scope, expires_in: URL_LIFETIME_S });
      query = new URL(issued.ws_url).search;
      expiresMs = Date.now() + RENEW_AFTER_MS;
    }
    return `v1/desktops/${id}/ws${query}`;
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
    const isNeeded = !isWanted || (isWanted() && (hasScreen(desktop) || live.link === "open"));
    if (isNeeded && desktop.cause !== "frozen") {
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
