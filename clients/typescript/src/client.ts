// The two ways to a desktop: a token, or a pre-signed URL.

import { Api, type Query, idOf, route } from "./api.js";
import { Desktop, type Forks, fork } from "./desktop.js";
import { HotdeskError } from "./error.js";
import { Link } from "./link.js";
import { RECONNECT_TIMEOUT_MS } from "./patience.js";
import { randomHex } from "./platform.js";
import { Run } from "./run.js";
import type {
  Content,
  DesktopInfo,
  Job,
  JobSettings,
  Labels,
  Retryable,
  RunInfo,
  RunOptions,
  Size,
  Snapshot,
  WorkerInfo,
} from "./values.js";

export interface ConnectOptions {
  /** Pictures are scaled to this width and height, and coordinates are in their pixels. */
  size?: Size;
  /** How long a broken connection is tried again: 60 s by default. */
  reconnectTimeoutMs?: number;
}

export interface ClientOptions extends Pick<ConnectOptions, "reconnectTimeoutMs"> {
  /** HOTDESK_URL by default, else http://127.0.0.1:7480. */
  url?: string;
  /** HOTDESK_TOKEN by default. */
  token?: string;
  /** For the admin, who owns no desktops. */
  identity?: string;
  /** Makes the HTTP calls in place of the global one. */
  fetch?: typeof fetch;
}

export interface ForkOptions extends Pick<ConnectOptions, "size"> {
  /** Whether closing deletes it. By default a fork is temporary, and no other desktop. */
  temporary?: boolean;
  keyboard?: string;
  screen?: Size;
  /** Seconds until the service deletes it, closed or not. */
  expiresIn?: number;
  /** Seconds. */
  idleSuspendAfter?: number;
  keepSnapshots?: number;
  /** Seconds for which a person's click may be held, to record the element under it. */
  recordElements?: number;
  labels?: Labels;
}

export interface DesktopOptions extends ForkOptions {
  /** "default" by default. A temporary desktop has none. */
  name?: string;
  image?: string;
  snapshot?: Snapshot | string;
}

/** A token's view of the service. It holds no connection, so it needs no closing. */
export class Client {
  readonly #api: Api;
  readonly #identity?: string;

  constructor(options: ClientOptions = {}) {
    if (typeof options !== "object") {
      throw new TypeError("give the address as { url }, or a desktop's ws_url to connect()");
    }
    const { url, token, reconnectTimeoutMs = RECONNECT_TIMEOUT_MS } = options;
    this.#api = new Api(url, token, reconnectTimeoutMs, options.fetch);
    this.#identity = options.identity;
  }

  /** The identity's desktop of this name, which is made on first use and kept. With `temporary`, a
   * new desktop instead, which is deleted when it is closed. */
  async desktop(wanted: DesktopOptions | string = {}): Promise<Desktop> {
    const options: DesktopOptions = typeof wanted === "string" ? { name: wanted } : wanted;
    const { name, snapshot, temporary, size, ...rest } = options;
    if (temporary && name !== undefined) {
      throw new TypeError("a temporary desktop takes no name, so that it is never one you kept");
    }
    const body = {
      ...this.#settings(rest),
      name: temporary ? `temporary-${randomHex(8)}` : name,
      snapshot: snapshot && idOf(snapshot),
    };
    const about = await this.#api.call<DesktopInfo>("POST", route(["desktops"]), body, true);
    return new Desktop(this.#api, about, size, temporary);
  }

  async desktopById(id: string, { size }: Pick<ConnectOptions, "size"> = {}): Promise<Desktop> {
    const about = await this.#api.call<DesktopInfo>("GET", route(["desktops", id]));
    return new Desktop(this.#api, about, size);
  }

  /** New desktops that go on from a snapshot: all of them, or none. */
  async fork(
    snapshot: Snapshot | string,
    count = 1,
    options: ForkOptions & Retryable = {},
  ): Promise<Forks> {
    const { size, temporary = true, ...rest } = options;
    return fork(this.#api, snapshot, { ...this.#settings(rest), count }, size, temporary);
  }

  /** With `labels`, only the desktops that have them all. */
  async listDesktops({ labels = {} }: { labels?: Labels } = {}): Promise<DesktopInfo[]> {
    const label = Object.entries(labels).map(([name, value]) => `${name}=${value}`);
    return this.#api.items(["desktops"], { identity: this.#identity, label });
  }

  async listSnapshots(filter: { label?: string } = {}): Promise<Snapshot[]> {
    return this.#api.items(["snapshots"], { identity: this.#identity, ...filter });
  }

  async deleteSnapshot(snapshot: Snapshot | string): Promise<void> {
    await this.#api.call("DELETE", route(["snapshots", idOf(snapshot)]));
  }

  /** Stores a flow, to be run on the desktops of these names. `files` has the text of the flow
   * first, then of each file that it includes. */
  async setJob(
    name: string,
    files: Record<string, string>,
    desktops: readonly string[],
    settings: JobSettings = {},
  ): Promise<Job> {
    const body = { flow: Object.keys(files)[0], files, desktops, ...snakeCased(settings) };
    return this.#api.call("PUT", await this.#job([name]), body, true);
  }

  /** Changes only these fields, as in `{ paused: true }` or `{ schedule: null }`. */
  async updateJob(name: string, changes: JobSettings): Promise<Job> {
    return this.#api.call("PATCH", await this.#job([name]), snakeCased(changes), true);
  }

  async getJob(name: string): Promise<Job> {
    return this.#api.call("GET", await this.#job([name]));
  }

  async listJobs(): Promise<Job[]> {
    return this.#api.items(["jobs"], { identity: this.#identity });
  }

  async deleteJob(name: string): Promise<void> {
    await this.#api.call("DELETE", await this.#job([name]));
  }

  /** Has the service key `rows`, the content of a CSV file or a workbook. */
  async startRun(job: string, rows: Content = "", options: RunOptions = {}): Promise<Run> {
    const path = await this.#job([job, "runs"], snakeCased(options) as Query);
    return new Run(this.#api, (await this.#api.send<RunInfo>("POST", path, rows)).id);
  }

  async runById(id: string): Promise<Run> {
    const run = new Run(this.#api, id);
    await run.info();
    return run;
  }

  /** Newest first. */
  async listRuns(filter: { job?: string; state?: string } = {}): Promise<RunInfo[]> {
    return this.#api.items(["runs"], { identity: this.#identity, ...filter });
  }

  /** Of a fleet, for the admin. */
  async listWorkers(): Promise<WorkerInfo[]> {
    return this.#api.items(["workers"], {});
  }

  /** Moves all that the worker has to the others, and resolves once it is empty. */
  async drainWorker(name: string): Promise<WorkerInfo> {
    return this.#api.call("POST", route(["workers", name, "drain"]), {}, true);
  }

  /** Lets a drained worker take desktops again. */
  async resumeWorker(name: string): Promise<WorkerInfo> {
    return this.#api.call("POST", route(["workers", name, "resume"]), {}, true);
  }

  /** Calls any JSON route, as in `request("GET", "/v1/whoami")`. */
  async request<T = Record<string, unknown>>(method: string, path: string, body?: object) {
    return this.#api.call<T>(method.toUpperCase(), path, body);
  }

  async #job(rest: string[], query?: Query): Promise<string> {
    const owner =
      this.#identity ?? (await this.#api.call<{ name: string }>("GET", route(["whoami"]))).name;
    return route(["identities", owner, "jobs", ...rest], query);
  }

  /** Unknown options go along, so that the service refuses a misspelt one. */
  #settings(options: ForkOptions): object {
    const { screen, expiresIn, idleSuspendAfter, keepSnapshots, recordElements, ...rest } = options;
    return {
      identity: this.#identity,
      screen: screen && { width: screen[0], height: screen[1] },
      expires_in: expiresIn,
      idle_suspend_after: idleSuspendAfter,
      keep_snapshots: keepSnapshots,
      record_elements: recordElements,
      ...rest,
    };
  }
}

function snakeCased(options: object): Record<string, unknown> {
  const rename = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return Object.fromEntries(Object.entries(options).map(([name, value]) => [rename(name), value]));
}

/** Opens a desktop by its pre-signed `ws_url` alone. Closing it never deletes it. To reconnect after
 * that URL has expired, give a function that fetches a fresh one. */
export async function connect(
  url: string | (() => string | Promise<string>),
  { size, reconnectTimeoutMs = RECONNECT_TIMEOUT_MS }: ConnectOptions = {},
): Promise<Desktop> {
  const source = async () => {
    const text = String(typeof url === "function" ? await url() : url).trim();
    if (!/^wss?:\/\/[^\s?#]+\/ws(\?[^\s#]*)?$/.test(text)) {
      throw new HotdeskError(
        "url_malformed",
        "give a desktop's ws_url, as `hotdesk url create` prints it; a service's address goes to " +
          "new Client()",
      );
    }
    return text;
  };
  const link = new Link(source, reconnectTimeoutMs);
  const hello = await link.open();
  return new Desktop(link, { ...hello, id: hello.desktop }, size);
}
