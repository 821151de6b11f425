// Signing in with a token, and staying so.

import { field } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { sentence } from "../ui/format.js";
import { recall, remember } from "../ui/storage.js";
import { brand, whileBusy } from "../ui/widgets.js";
import { Api, Refusal } from "./api.js";

export const keptToken = () => recall("sessionStorage", "token") ?? recall("localStorage", "token");

export function forgetToken() {
  remember("sessionStorage", "token", null);
  remember("localStorage", "token", null);
}

/** @param {string} token */
export async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) {
    throw new Refusal(
      401,
      "that is not a token: check that all of it was copied, and nothing else",
    );
  }
  const api = new Api(token);
  api.me = await api.get("whoami");
  if (api.me.kind === "agent") {
    throw new Refusal(401, "that is an agent's token: use the admin's or an operator's");
  }
  if (!["view", "recordings", "audit"].some((permission) => api.may(permission))) {
    throw new Refusal(401, 'the console needs the permission "view", "recordings" or "audit"');
  }
  return api;
}

/**
 * @param {(api: Api) => void} enter
 * @param {unknown} [reason] why the last sign-in ended
 */
export function signInPage(enter, reason) {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const stay = h("input", { type: "checkbox" });
  const problem = h("p.problem", { role: "alert" }, reason ? sentence(reason) : null);
  const confirm = h("button.button.primary", {}, "Sign in");
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    whileBusy(confirm, async () => {
      const text = token.value.trim();
      const api = await signIn(text);
      remember(stay.checked ? "localStorage" : "sessionStorage", "token", text);
      enter(api);
    }).catch((error) => (problem.textContent = sentence(error)));
  };
  queueMicrotask(() => token.focus());
  return h(
    "main",
    {},
    h(
      "form.sign-in",
      { submit },
      brand(),
      h("div", {}, h("h1", {}, "Sign in"), h("p", {}, "Watch your agents' desktops, and step in.")),
      h("input", { hidden: true, autocomplete: "username", value: "hotdesk" }),
      field("Token", token, "An operator's, or the admin's from admin.token in Hotdesk's home."),
      h("label.check", {}, stay, "Stay signed in on this device"),
      problem,
      confirm,
    ),
  );
}
