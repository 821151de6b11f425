// The list of all desktops, kept fresh. Listing never resumes one.

import { follow } from "./changes.js";

export class Fleet extends EventTarget {
  /**
   * Null until the first answer, and empty for a key that may not view desktops.
   * @type {Desktop[] | null}
   */
  desktops = null;
  /** @type {Map<string | null, Desktop>} */
  #byId = new Map();

  /** @param {Omit<Context, "fleet">} context */
  constructor(context) {
    super();
    const { api } = context;
    /** On return, the list is no older than the call, unless the service is away. */
    this.refresh = follow(context, ["desktops"], async (signal) => {
      this.desktops = api.may("view") ? await api.all("desktops", {}, signal) : [];
      this.#byId = new Map(this.desktops.map((desktop) => [desktop.id, desktop]));
      this.dispatchEvent(new Event("change"));
    });
  }

  /** @param {string | null} id */
  find(id) {
    return this.#byId.get(id);
  }

  /**
   * It is also called at once.
   * @param {() => void} listener
   * @param {AbortSignal} signal
   */
  onChange(listener, signal) {
    this.addEventListener("change", listener, { signal });
    listener();
  }
}

/**
 * What every view is given. `signal` aborts when the view is left.
 * @typedef {object} Context
 * @property {import("./api.js").Api} api
 * @property {import("./changes.js").Changes} changes
 * @property {Fleet} fleet
 * @property {AbortSignal} signal
 */
