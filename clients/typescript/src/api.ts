// Calls on the HTTP API, which are sent again only where that cannot do anything twice.

import { HotdeskError, connectionFailed, outcomeUnknown, refusalOf } from "./error.js";
import { Patience, outwait } from "./patience.js";
import { randomHex, setting } from "./platform.js";
import type { Content, Retryable } from "./values.js";

const DEFAULT_URL = "http://127.0.0.1:7480";
/** Node's names for failures that come before anything is sent. Browsers give none. */
const UNSENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT/;

/** The service remembers an idempotency key for ten minutes. */
const RESEND_WITHIN_MS = 9 * 60 * 1000;

export type Query = Record<string, string | string[] | boolean | null | undefined>;

export function route(segments: string[], query: Query = {}): string {
  // Escaping is not enough: a server decodes "..%2F" before it resolves the path.
  const wrong = segments.findIndex((segment) => !/^[\w-][\w.@-]*$/.test(segment));
  if (wrong >= 0) {
    const text = JSON.stringify(segments[wrong]);
    throw new HotdeskError("invalid_request", `${text} is not an id or a name`);
  }
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((one) => `${name}=${encodeURIComponent(one)}`),
  );
  const path = `/v1/${segments.join("/")}`;
  return pairs.length > 0 ? `${path}?${pairs.join("&")}` : path;
}

export function idOf(thing: { id: string } | string): string {
  return typeof thing === "string" ? thing : thing.id;
}

export class Api {
  readonly #url: string;
  readonly #token: string;
  #wasReached = false;

  constructor(
    url: string | undefined,
    token: string | undefined,
    readonly reconnectTimeoutMs: number,
    private readonly ownFetch?: typeof fetch,
  ) {
    const given = (url || setting("HOTDESK_URL") || DEFAULT_URL).trim();
    this.#url = (given.includes("://") ? given : `http://${given}`).replace(/\/+$/, "");
    this.#token = (token ?? setting("HOTDESK_TOKEN") ?? "").trim();
    if (!/^https?:\/\/[^\s?#]+$/.test(this.#url)) {
      throw new HotdeskError(
        "invalid_request",
        `a service's URL looks like ${DEFAULT_URL}; a desktop's ws_url goes to connect()`,
      );
    }
    if (!/^[!-~]+$/.test(this.#token)) {
      throw new HotdeskError(
        "unauthenticated",
        "set HOTDESK_TOKEN, or `token`, to the token that `hotdesk identity create NAME` prints",
      );
    }
  }

  async call<T>(method: string, path: string, body?: object, repeatable = false): Promise<T> {
    const init = { method, body: body && JSON.stringify(body), type: "application/json" };
    const hasKey = Boolean(body && "idempotency_key" in body && body.idempotency_key);
    const text = await this.transfer(path, init, (got) => got.text(), repeatable, hasKey);
    return this.#parse(path, text);
  }

  async read(path: string): Promise<Uint8Array<ArrayBuffer>> {
    return new Uint8Array(await this.transfer(path, { method: "GET" }, (got) => got.arrayBuffer()));
  }

  /** For a route whose body is a file. */
  async send<T>(method: string, path: string, content: Content): Promise<T> {
    const init = { method, body: content as BodyInit };
    return this.#parse(path, await this.transfer(path, init, (got) => got.text()));
  }

  /** For a route that takes an idempotency key. One is made up unless `fields` has it. */
  async postOnce<T>(path: string, fields: Retryable & Record<string, unknown>): Promise<T> {
    const { idempotencyKey = randomHex(16), ...rest } = fields;
    return this.call("POST", path, { idempotency_key: idempotencyKey, ...rest });
  }

  async items<T>(segments: string[], query: Query = {}): Promise<T[]> {
    const found: T[] = [];
    let cursor: string | null = null;
    do {
      const path = route(segments, { ...query, cursor, limit: "1000" });
      const page: { items: T[]; next: string | null } = await this.call("GET", path);
      found.push(...page.items);
      cursor = page.next;
    } while (cursor);
    return found;
  }

  /** An address that has never answered is more likely wrong than down, so it fails at once. */
  async transfer<T>(
    path: string,
    { type = "application/octet-stream", ...init }: RequestInit & { type?: string },
    read: (response: Response) => Promise<T>,
    repeatable = false,
    hasKey = false,
  ): Promise<T> {
    if (!path.startsWith("/")) {
      throw new TypeError("a path starts with a slash");
    }
    const patience = new Patience(this.#wasReached ? this.reconnectTimeoutMs : 0);
    const headers = { Authorization: `Bearer ${this.#token}`, "Content-Type": type };
    const resendUntil = Date.now() + RESEND_WITHIN_MS;
    let mayHaveRun = false;
    for (;;) {
      try {
        const response = await (this.ownFetch ?? fetch)(this.#url + path, { ...init, headers });
        if (!response.ok) {
          throw await refusalOf(response);
        }
        this.#wasReached = true;
        return await read(response);
      } catch (failure) {
        if (failure instanceof HotdeskError) {
          if (await outwait(failure)) {
            continue;
          }
          throw failure;
        }
        const code = (failure as { cause?: { code?: string } }).cause?.code ?? "";
        mayHaveRun ||= init.method !== "GET" && !repeatable && !UNSENT.test(code);
        if (mayHaveRun) {
          if (!(hasKey && (await patience.pause()) && Date.now() < resendUntil)) {
            throw outcomeUnknown(failure);
          }
        } else if (!(await patience.pause())) {
          throw connectionFailed(this.#url, failure);
        }
      }
    }
  }

  #parse<T>(path: string, text: string): T {
    try {
      return JSON.parse(text) as T;
    } catch {
      throw connectionFailed(this.#url + path, "the reply is not JSON");
    }
  }
}
