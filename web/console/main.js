// The console's start: the sign-in page, or the shell for whoever is signed in.

import { fill, h, onAbort } from "../ui/dom.js";
import { date } from "../ui/format.js";
import { notice } from "../ui/widgets.js";
import { Refusal } from "./api.js";
import { announceSignOut, forgetToken, keepToken, keptToken, onSignOut } from "./session.js";
import { shell } from "./shell.js";
import { signIn, signInPage } from "./sign-in.js";
import { askAgainNextTime, providerLabel, returnFromProvider } from "./sign-on.js";

/** @typedef {import("./api.js").Api} Api */

const RETRY_MS = 2000;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** @param {string} text */
const showWaiting = (text) => fill(document.body, h("main", {}, notice("spinner", text)));

/** @param {unknown} [reason] or a promise of it */
async function showSignIn(reason) {
  document.title = "Sign in · Hotdesk";
  fill(document.body);
  fill(document.body, signInPage(enter, await providerLabel(), await reason));
}

/**
 * A pasted token stays valid, as it is its owner's to use again. Gives what went wrong, if anything.
 * @param {Api} api
 */
async function endSession(api) {
  if (!api.me.is_session) {
    return null;
  }
  askAgainNextTime();
  try {
    await api.delete(`keys/${api.me.key_id}`);
    return null;
  } catch (error) {
    return error instanceof Refusal && error.status === 401
      ? null
      : "this browser is signed out, but the service could not be told: links that you shared " +
          `work until ${date(api.me.expires_at ?? "")}`;
  }
}

/**
 * @param {Api} api
 * @param {string} token
 */
function enter(api, token) {
  const visit = new AbortController();
  /** @param {unknown} [reason] */
  const leave = (reason) => {
    if (!visit.signal.aborted) {
      visit.abort();
      forgetToken(token);
      showSignIn(reason);
    }
  };
  const signOut = () => {
    announceSignOut(api.me.key_id);
    leave(endSession(api));
  };
  api.onUnauthorized = leave;
  onSignOut((keyId) => {
    const trouble = keyId === api.me.key_id ? Promise.resolve(null) : endSession(api);
    leave(trouble.then((problem) => problem ?? "you have signed out in another tab"));
  }, visit.signal);
  if (api.me.expires_at) {
    // The service's clock decides, so this only asks. A refusal goes to onUnauthorized.
    const left = Math.min(Date.parse(api.me.expires_at) - Date.now(), MAX_TIMER_MS);
    const timer = setTimeout(() => api.get("whoami").catch(() => {}), left);
    onAbort(visit.signal, () => clearTimeout(timer));
  }
  fill(document.body, ...shell(api, signOut, visit.signal));
}

async function resume() {
  const token = keptToken();
  if (!token) {
    return showSignIn();
  }
  try {
    enter(await signIn(token), token);
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) {
      forgetToken(token);
      showSignIn(error);
    } else {
      showWaiting("Waiting for the service…");
      setTimeout(resume, RETRY_MS);
    }
  }
}

showWaiting("Signing in…");
returnFromProvider().then((token) => {
  if (token) {
    keepToken(token, true);
  }
  resume();
}, showSignIn);
