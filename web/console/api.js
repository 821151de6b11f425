// The service's HTTP interface, as one signed-in person uses it.

const PAGE_ITEMS = 1000;

export class Refusal extends Error {
  /**
   * @param {number} status 0 if the service was not reached
   * @param {string} message
   * @param {string} [code] the service's own, if it gave one
   */
  constructor(status, message, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** @returns {never} */
function unreachable() {
  throw new Refusal(0, "the service cannot be reached");
}

/**
 * @param {string} name
 * @param {string} pattern in which * stands for any text
 */
const fits = (name, pattern) =>
  new RegExp(`^${pattern.replaceAll(".", "\\.").replace(/\*+/g, ".*")}$`).test(name);

/** @typedef {Record<string, string | number | null | undefined>} Query */

export class Api {
  /** @type {Me} */
  me = {
    kind: "",
    role: "",
    name: "",
    key_id: "",
    permissions: [],
    grants: null,
    is_session: false,
    expires_at: null,
  };
  /**
   * Is told when the token has stopped working.
   * @type {(refusal: Refusal) => void}
   */
  onUnauthorized = () => {};
  #token;

  /** @param {string} token */
  constructor(token) {
    this.#token = token;
  }

  /**
   * @param {string} permission
   * @param {{identity: string}} [thing] without it, on anything at all
   */
  may(permission, thing) {
    const { role, permissions, grants } = this.me;
    if (grants && thing) {
      return grants.some(
        (grant) => grant.permissions.includes(permission) && fits(thing.identity, grant.identities),
      );
    }
    // The home's own token has the role without listing it.
    return permissions.includes(permission) || (permission === "admin" && role === "admin");
  }

  /** Only the admin makes desktops and jobs for others. */
  get mayCreate() {
    return this.may("admin") && this.may("act");
  }

  /**
   * @param {string} path
   * @param {Query} [query]
   * @param {AbortSignal} [signal]
   */
  async get(path, query, signal) {
    return (await this.#fetch(withQuery(path, query), { signal })).json().catch(unreachable);
  }

  /**
   * @param {string} path
   * @param {Query} [query]
   * @param {AbortSignal} [signal]
   */
  async blob(path, query, signal) {
    return (await this.#fetch(withQuery(path, query), { signal })).blob().catch(unreachable);
  }

  /**
   * @param {string} path
   * @param {object} [body]
   */
  post(path, body = {}) {
    return this.#send("POST", path, body);
  }

  /**
   * @param {string} path
   * @param {object} [body]
   */
  put(path, body = {}) {
    return this.#send("PUT", path, body);
  }

  /**
   * @param {string} path
   * @param {object} body
   */
  patch(path, body) {
    return this.#send("PATCH", path, body);
  }

  /**
   * @param {string} path
   * @param {Query} [query]
   */
  delete(path, query) {
    return this.#send("DELETE", withQuery(path, query));
  }

  /**
   * @param {string} path
   * @param {Query} query
   * @param {ArrayBuffer} [body]
   */
  async upload(path, query, body) {
    const response = await this.#fetch(withQuery(path, query), { method: "POST", body });
    return response.json().catch(unreachable);
  }

  /**
   * Every item of a list, from the query's `cursor` on.
   * @param {string} path
   * @param {Query} [query]
   * @param {AbortSignal} [signal]
   * @returns {Promise<any[]>}
   */
  async all(path, query, signal) {
    return (await this.some(Infinity, path, query, signal)).items;
  }

  /**
   * The first `most` of those, however short the service's pages are.
   * @param {number} most
   * @param {string} path
   * @param {Query} [query]
   * @param {AbortSignal} [signal]
   * @returns {Promise<Page<any>>}
   */
  async some(most, path, query, signal) {
    const items = [];
    let cursor = query?.cursor;
    do {
      const limit = Math.min(most - items.length, PAGE_ITEMS);
      /** @type {Page<unknown>} */
      const page = await this.get(path, { ...query, limit, cursor }, signal);
      items.push(...page.items);
      cursor = page.next;
    } while (cursor && items.length < most);
    return { items, next: cursor };
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {object} [body]
   */
  async #send(method, path, body) {
    const response = await this.#fetch(path, { method, body: JSON.stringify(body) });
    return response.json().catch(unreachable);
  }

  /**
   * @param {string} path
   * @param {RequestInit} options
   */
  async #fetch(path, options) {
    const headers = { Authorization: `Bearer ${this.#token}` };
    // Through its cache, a browser would make a second tab's long poll wait for the first's.
    const request = fetch(`v1/${path}`, { ...options, headers, cache: "no-store" });
    const response = await request.catch(unreachable);
    if (response.ok) {
      return response;
    }
    const reply = await response.json().catch(() => null);
    const message = reply?.error?.message ?? `the service answered with status ${response.status}`;
    const refusal = new Refusal(response.status, message, reply?.error?.code);
    if (response.status === 401) {
      this.onUnauthorized(refusal);
    }
    throw refusal;
  }
}

/**
 * @param {string} path
 * @param {Query} query
 */
function withQuery(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value || value === 0 ? `${name}=${encodeURIComponent(value)}` : [],
  );
  return pairs.length > 0 ? `${path}?${pairs.join("&")}` : path;
}
