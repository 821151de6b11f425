// Keeping a sign-in across reloads, and ending it in all of this browser's tabs at once.

import { recall, remember } from "../ui/storage.js";

/** @type {import("../ui/storage.js").Area[]} */
const AREAS = ["sessionStorage", "localStorage"];

/** The latest sign-out in any tab, as "KEY_ID TIME". */
const lastSignOut = () => recall("localStorage", "signed-out");

/** A tab that the browser had unloaded has missed the sign-outs of that time. */
export function keptToken() {
  if (recall("sessionStorage", "signed-out") !== lastSignOut()) {
    remember("sessionStorage", "token", null);
  }
  return recall("sessionStorage", "token") ?? recall("localStorage", "token");
}

/**
 * @param {string} token
 * @param {boolean} isShared with other tabs, and kept when this one closes
 */
export function keepToken(token, isShared) {
  remember("sessionStorage", "token", null);
  remember("sessionStorage", "signed-out", lastSignOut());
  remember(isShared ? "localStorage" : "sessionStorage", "token", token);
}

/**
 * Leaves another token, which a later sign-in in another tab has stored.
 * @param {string} token
 */
export function forgetToken(token) {
  AREAS.filter((area) => recall(area, "token") === token).forEach((area) =>
    remember(area, "token", null),
  );
}

/** @param {string} keyId */
export function announceSignOut(keyId) {
  AREAS.forEach((area) => remember(area, "token", null));
  remember("localStorage", "signed-out", `${keyId} ${Date.now()}`);
}

/**
 * @param {(keyId: string) => void} listener is told of a sign-out in another tab
 * @param {AbortSignal} signal
 */
export function onSignOut(listener, signal) {
  const before = lastSignOut();
  const check = () => {
    const latest = lastSignOut();
    if (latest !== before) {
      listener(latest?.split(" ")[0] ?? "");
    }
  };
  addEventListener("storage", check, { signal });
  addEventListener("pageshow", check, { signal }); // the back button's cache gets no events
}
