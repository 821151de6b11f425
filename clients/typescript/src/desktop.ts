// A desktop's handle: its socket's actions, and all that needs a token.

import { Actions } from "./actions.js";
import { Api, idOf, route } from "./api.js";
import { fromBase64, toBase64 } from "./base64.js";
import { HotdeskError, hasCode } from "./error.js";
import { Link } from "./link.js";
import type {
  Command,
  DesktopInfo,
  ExecOptions,
  IssuedUrl,
  Labels,
  Retryable,
  Scope,
  SignedUrl,
  Size,
  Snapshot,
} from "./values.js";

/** Each socket gets a URL of its own, so none is ever found expired. */
const OWN_URL_LIFETIME_S = 60;

type About = Pick<DesktopInfo, "id" | "name" | "identity">;

/** A list of desktops. Closing it, as `await using` does, closes each. */
export interface Forks extends Array<Desktop>, AsyncDisposable {
  close(): Promise<void>;
}

/** `await using` closes it, which deletes the desktop only if it is `temporary`. */
export class Desktop extends Actions implements AsyncDisposable {
  readonly id: string;
  readonly name: string;
  readonly identity: string;
  temporary: boolean;
  readonly #origin: Api | Link;

  /** @internal */
  constructor(origin: Api | Link, about: About, size?: Size, temporary = false) {
    super(origin instanceof Link ? origin : linkTo(origin, about.id), size);
    this.#origin = origin;
    this.id = about.id;
    this.name = about.name;
    this.identity = about.identity;
    this.temporary = temporary;
  }

  /** Runs a program as the desktop's user, without a shell. Any exit code is a success. */
  async exec(argv: readonly string[], options: ExecOptions = {}): Promise<Command> {
    // Unknown options go along, so that the service refuses a misspelt one.
    const { timeoutMs, maxOutputBytes, stdin, ...rest } = options;
    const input = typeof stdin === "string" ? new TextEncoder().encode(stdin) : stdin;
    const result = await this.#api.postOnce<Command>(this.#route("exec"), {
      timeout_ms: timeoutMs,
      max_output_bytes: maxOutputBytes,
      ...rest,
      argv,
      stdin: input && toBase64(input),
      base64: true,
    });
    const out = fromBase64(result.stdout);
    const err = fromBase64(result.stderr);
    const blank = { timed_out: false, truncated: false };
    return Object.defineProperties(
      { ...blank, ...result, stdout: toText(out), stderr: toText(err) },
      { stdoutBytes: { value: out }, stderrBytes: { value: err } },
    );
  }

  /** A relative path, or one with ~/, starts at the home of the desktop's user. */
  async readFile(path: string): Promise<Uint8Array<ArrayBuffer>> {
    return new Uint8Array(await this.#file(path, { method: "GET" }, (got) => got.arrayBuffer()));
  }

  /** For a file too large to hold. The stream fails if it is cut short. */
  async streamFile(path: string): Promise<ReadableStream<Uint8Array>> {
    return this.#file(path, { method: "GET" }, async (got) => got.body ?? new Blob().stream());
  }

  /** A Blob, such as a `File` or one from Node's `openAsBlob`, is read as it is sent. */
  async writeFile(path: string, content: string | Uint8Array | Blob): Promise<void> {
    await this.#file(path, { method: "PUT", body: content as BodyInit }, (got) => got.text());
  }

  async getClipboard(): Promise<string> {
    return (await this.#api.call<{ text: string }>("GET", this.#route("clipboard"))).text;
  }

  async setClipboard(text: string): Promise<void> {
    await this.#api.call("PUT", this.#route("clipboard"), { text }, true);
  }

  /** Saves memory and disk. The snapshot outlives the desktop. `expiresIn` is in seconds. */
  async snapshot(
    label?: string,
    options: Retryable & { durable?: boolean; expiresIn?: number } = {},
  ): Promise<Snapshot> {
    const { durable, expiresIn, idempotencyKey } = options;
    const fields = { label, durable, expires_in: expiresIn, idempotencyKey };
    return this.#api.postOnce(this.#route("snapshots"), fields);
  }

  async restore(snapshot: Snapshot | string, { idempotencyKey }: Retryable = {}): Promise<void> {
    await this.#api.postOnce(this.#route("restore"), { snapshot: idOf(snapshot), idempotencyKey });
  }

  /** This harms neither its children nor the desktops that were made from it. */
  async deleteSnapshot(snapshot: Snapshot | string): Promise<void> {
    await this.#api.call("DELETE", route(["snapshots", idOf(snapshot)]));
  }

  /** New desktops that go on from this moment. No snapshot is left behind. */
  async fork(
    count = 1,
    { temporary = true, labels }: { temporary?: boolean; labels?: Labels } = {},
  ): Promise<Forks> {
    const moment = await this.snapshot(undefined, { durable: false, expiresIn: 3600 });
    try {
      return await fork(this.#api, moment, { count, labels }, this.size, temporary);
    } finally {
      await this.deleteSnapshot(moment).catch(() => "then it expires");
    }
  }

  /** Lets someone without a token see or drive this desktop. `expiresIn` is in seconds. */
  async createUrl(
    scope: Scope,
    { expiresIn, holder }: { expiresIn?: number; holder?: string } = {},
  ): Promise<SignedUrl> {
    return sign(this.#api, this.id, { scope, expires_in: expiresIn, holder });
  }

  /** Those that still open or are connected. */
  async listUrls(): Promise<IssuedUrl[]> {
    return this.#api.items(["desktops", this.id, "urls"]);
  }

  /** Takes what `createUrl` gave, or its id. Its sockets are closed. */
  async revokeUrl(url: SignedUrl | string): Promise<void> {
    await this.#api.call("DELETE", route(["urls", idOf(url)]));
  }

  async info(): Promise<DesktopInfo> {
    return this.#api.call("GET", this.#route());
  }

  /** They replace all that it had. */
  async setLabels(labels: Labels): Promise<void> {
    await this.#api.call("PATCH", this.#route(), { labels }, true);
  }

  /** What the guest can do now, of "exec", "files", "clipboard", "windows" and "unicode". */
  async capabilities(): Promise<string[]> {
    return (await this.info()).capabilities;
  }

  /** Saves it to disk and ends its process. The next request resumes it. */
  async suspend(): Promise<void> {
    await this.#post("suspend", {});
  }

  /** Boots a stopped or failed desktop from its disk. */
  async start(): Promise<void> {
    await this.#post("start", {});
  }

  /** Deletes the desktop, temporary or not, and closes this handle. */
  async delete(): Promise<void> {
    try {
      await this.#api.call("DELETE", this.#route(), undefined, true);
    } catch (failure) {
      if (!hasCode(failure, "not_found")) {
        throw failure;
      }
    }
    this.temporary = false;
    this.hangUp();
  }

  /** Hangs up, which lets go of held keys, and deletes the desktop if it is `temporary`. */
  async close(): Promise<void> {
    this.hangUp();
    if (this.temporary) {
      await this.delete();
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  get #api(): Api {
    if (this.#origin instanceof Api) {
      return this.#origin;
    }
    throw new HotdeskError(
      "token_required",
      "a pre-signed URL only sees and acts: for this, open the desktop with a Client",
    );
  }

  #route(...rest: string[]): string {
    return route(["desktops", this.id, ...rest]);
  }

  #post<T>(verb: string, body: object): Promise<T> {
    return this.#api.call("POST", this.#route(verb), body);
  }

  #file<T>(path: string, init: Parameters<Api["transfer"]>[1], read: (got: Response) => Promise<T>) {
    return this.#api.transfer(route(["desktops", this.id, "files"], { path }), init, read);
  }
}

function toText(output: Uint8Array): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(output).replaceAll("\0", "\ufffd");
}

function sign(api: Api, id: string, body: object): Promise<SignedUrl> {
  return api.call("POST", route(["desktops", id, "urls"]), body, true);
}

/** A key that may only look gets a socket that may only look. */
function linkTo(api: Api, id: string): Link {
  const own = (scope: Scope) => sign(api, id, { scope, expires_in: OWN_URL_LIFETIME_S });
  const lesser = (failure: unknown) =>
    hasCode(failure, "forbidden") ? own("view") : Promise.reject(failure);
  return new Link(async () => (await own("control").catch(lesser)).ws_url, api.reconnectTimeoutMs);
}

/** @internal */
export async function fork(
  api: Api,
  snapshot: Snapshot | string,
  body: object,
  size: Size | undefined,
  temporary: boolean,
): Promise<Forks> {
  const path = route(["snapshots", idOf(snapshot), "fork"]);
  const { items } = await api.postOnce<{ items: About[] }>(path, { ...body });
  const desktops = items.map((about) => new Desktop(api, about, size, temporary));
  const close = async () => {
    const closings = desktops.map((desktop) => desktop.close());
    await Promise.allSettled(closings);
    await Promise.all(closings);
  };
  return Object.assign(desktops, { close, [Symbol.asyncDispose]: close });
}
