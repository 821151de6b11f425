// The sign-in page.

import { field } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { sentence } from "../ui/format.js";
import { brand, button, whileBusy } from "../ui/widgets.js";
import { Api, Refusal } from "./api.js";
import { keepToken } from "./session.js";
import { goToProvider } from "./sign-on.js";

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
 * @param {(api: Api, token: string) => void} enter
 * @param {string | null} provider what single sign-on is called, if there is any
 * @param {unknown} [reason] why the last sign-in ended
 */
export function signInPage(enter, provider, reason) {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const stay = h("input", { type: "checkbox" });
  const problem = h("p.problem", { role: "alert" }, reason ? sentence(reason) : null);
  const confirm = h(`button.button.${provider ? "plain" : "primary"}`, {}, "Sign in");
  /** @param {unknown} error */
  const explain = (error) => (problem.textContent = sentence(error));
  const signOn =
    provider &&
    button(`Continue with ${provider}`, null, () => goToProvider().catch(explain), "primary");
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    whileBusy(confirm, async () => {
      const text = token.value.trim();
      const api = await signIn(text);
      keepToken(text, stay.checked);
      enter(api, text);
    }).catch(explain);
  };
  queueMicrotask(() => (signOn || token).focus());
  return h(
    "main",
    {},
    h(
      "form.sign-in",
      { submit },
      brand(),
      h("div", {}, h("h1", {}, "Sign in"), h("p", {}, "Watch your agents' desktops, and step in.")),
      signOn,
      signOn && problem,
      signOn && h("div", {}, h("p", {}, "Or sign in with a token.")),
      h("input", { hidden: true, autocomplete: "username", value: "hotdesk" }),
      field("Token", token, "An operator's, or the admin's from admin.token in Hotdesk's home."),
      h("label.check", {}, stay, "Stay signed in on this device"),
      !signOn && problem,
      confirm,
    ),
  );
}
