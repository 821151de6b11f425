// Single sign-on: the way to the provider, and back.

import { recall, remember } from "../ui/storage.js";
import { Api } from "./api.js";

const stranger = new Api("");

/**
 * What the provider is called; null if there is none, or the service cannot be asked.
 * @returns {Promise<string | null>}
 */
export const providerLabel = () =>
  stranger.get("sign-on").then(
    ({ label }) => label,
    () => null,
  );

/** Else the provider would let the next person at this browser in as the last one. */
export const askAgainNextTime = () => remember("localStorage", "reauthenticate", "yes");

export async function goToProvider() {
  const reauthenticate = recall("localStorage", "reauthenticate") !== null;
  const { url, ticket } = await stranger.post("sign-on/start", { reauthenticate });
  const home = new URL(url).searchParams.get("redirect_uri") ?? "";
  if (new URL(home).origin !== location.origin) {
    throw new Error(`single sign-on returns to ${home}: open the console at that address`);
  }
  remember("sessionStorage", "sign-on", JSON.stringify({ ticket, place: location.hash }));
  location.assign(url);
}

/**
 * The new session's token, or null unless the provider has just sent the browser back.
 * @returns {Promise<string | null>}
 */
export async function returnFromProvider() {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("code") && !answer.has("error")) {
    return null;
  }
  const { ticket, place = "" } = JSON.parse(recall("sessionStorage", "sign-on") ?? "{}");
  remember("sessionStorage", "sign-on", null);
  history.replaceState(null, "", location.pathname + place);
  if (!ticket) {
    throw new Error("that sign-in did not begin in this tab: sign in again");
  }
  if (answer.has("error")) {
    const reason = answer.get("error_description") ?? answer.get("error");
    throw new Error(`the provider did not sign you in: ${reason}`);
  }
  const { token } = await stranger.post("sign-on/finish", {
    ticket,
    state: answer.get("state"),
    code: answer.get("code"),
  });
  remember("localStorage", "reauthenticate", null);
  return token;
}
