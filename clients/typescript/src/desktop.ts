// A desktop's handle: its socket's actions, and all that needs a token.

import { Actions, type Waiting } from "./actions.js";
import { Api, idOf, route } from "./api.js";
import { encodeInput, fromBase64 } from "./base64.js";
import { HotdeskError, fromJson, hasCode } from "./error.js";
import { Forward } from "./forward.js";
import { Link } from "./link.js";
import { Process, terminalOf } from "./process.js";
import type {
  Command,
  Content,
  DesktopInfo,
  DirectoryEntry,
  ExecOptions,
  FileOptions,
  GuestWindow,
  IssuedUrl,
  Labels,
  LaunchOptions,
  PortUrl,
  ProcessInfo,
  ProcessOptions,
  Result,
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
  readonly #forwards = new Set<Forward>();

  /** @internal */
  constructor(origin: Api | Link, about: About, size?: Size, temporary = false) {
    super(origin instanceof Link ? origin : linkTo(origin, about.id), size);
    this.#origin = origin;
    this.id = about.id;
    this.name = about.name;
    this.identity = about.identity;
    this.temporary = temporary;
  }

  /** Opens a URL, a file or a program, and gives its window once that is there. The last two take
   * the permission `exec`, which no socket has. */
  override async open(target: string, options: Pick<Waiting, "timeoutMs"> = {}) {
    if (this.#origin instanceof Link) {
      return super.open(target, options);
    }
    const actions = [{ action: "open", target, timeout_ms: options.timeoutMs }];
    const { error, results } = await this.#api.postOnce<Result & { results: Result[] }>(
      this.#route("actions"),
      { actions, size: this.size },
    );
    if (error) {
      throw fromJson(error, { results });
    }
    return results[0]?.window as GuestWindow;
  }

  /** Runs a program as the desktop's user. Any exit code is a success. With `shell`, `argv` is one
   * line for the guest's own shell. */
  async exec(argv: readonly string[] | string, options: ExecOptions = {}): Promise<Command> {
    const { maxOutputBytes, ...rest } = options;
    const body = { max_output_bytes: maxOutputBytes, ...launch(argv, rest) };
    const result = await this.#api.postOnce<Command>(this.#route("exec"), body);
    const out = fromBase64(result.stdout);
    const err = fromBase64(result.stderr);
    const blank = { timed_out: false, truncated: false };
    return Object.defineProperties(
      { ...blank, ...result, stdout: toText(out), stderr: toText(err) },
      { stdoutBytes: { value: out }, stderrBytes: { value: err } },
    );
  }

  /** Starts a program as `exec` does, and returns at once. */
  async startProcess(
    argv: readonly string[] | string,
    { terminal, ...options }: ProcessOptions = {},
  ): Promise<Process> {
    const body = { ...launch(argv, options), terminal: terminalOf(terminal) };
    return new Process(this.#api, this.id, await this.#api.postOnce(this.#route("processes"), body));
  }

  /** Its first read starts at the oldest output that the guest still has. */
  async processById(id: string): Promise<Process> {
    const path = route(["desktops", this.id, "processes", id], { max_output_bytes: "4" });
    return new Process(this.#api, this.id, await this.#api.call("GET", path));
  }

  /** Those from `startProcess`. */
  async listProcesses(): Promise<ProcessInfo[]> {
    return this.#api.items(["desktops", this.id, "processes"]);
  }

  /** A relative path, or one with ~/, starts at the home of the desktop's user. */
  async readFile(path: string, options: FileOptions = {}): Promise<Uint8Array<ArrayBuffer>> {
    return this.#api.read(this.#file(path, options));
  }

  /** For a file too large to hold. The stream fails if it is cut short. */
  async streamFile(path: string, options: FileOptions = {}): Promise<ReadableStream<Uint8Array>> {
    const stream = async (got: Response) => got.body ?? new Blob().stream();
    return this.#api.transfer(this.#file(path, options), { method: "GET" }, stream);
  }

  /** A Blob, such as a `File` or one from Node's `openAsBlob`, is read as it is sent. */
  async writeFile(path: string, content: Content, options: FileOptions = {}): Promise<void> {
    await this.#api.send("PUT", this.#file(path, options), content);
  }

  /** The home by default. */
  async listDirectory(path?: string): Promise<DirectoryEntry[]> {
    return this.#api.items(["desktops", this.id, "directory"], { path });
  }

  async getClipboard(): Promise<string> {
    return (await this.#api.call<{ text: string }>("GET", this.#route("clipboard"))).text;
  }

  async setClipboard(text: string): Promise<void> {
    await this.#api.call("PUT", this.#route("clipboard"), { text }, true);
  }

  /**
   * Saves memory and disk. The snapshot outlives the desktop, and in a fleet, with `replicated`,
   * also the loss of its worker. `expiresIn` is in seconds.
   */
  async snapshot(
    label?: string,
    options: Retryable & { durable?: boolean; replicated?: boolean; expiresIn?: number } = {},
  ): Promise<Snapshot> {
    const { durable, replicated, expiresIn, idempotencyKey } = options;
    const fields = { label, durable, replicated, expires_in: expiresIn, idempotencyKey };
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

  /** Lets someone without a token reach this port of the guest's loopback. */
  async createPortUrl(
    port: number,
    { expiresIn, holder }: { expiresIn?: number; holder?: string } = {},
  ): Promise<PortUrl> {
    return sign(this.#api, this.id, { scope: "port", port, expires_in: expiresIn, holder });
  }

  /** Leads a port of this host's loopback, by default a free one, to the guest's `port`. */
  async forward(port: number, { localPort = 0 }: { localPort?: number } = {}): Promise<Forward> {
    const url = async () =>
      (await this.createPortUrl(port, { expiresIn: OWN_URL_LIFETIME_S })).ws_url;
    return new Forward(url, this.#forwards).listen(localPort);
  }

  /** Those that still open or are connected. */
  async listUrls(): Promise<IssuedUrl[]> {
    return this.#api.items(["desktops", this.id, "urls"]);
  }

  /** Takes what `createUrl` gave, or its id. Its sockets are closed. */
  async revokeUrl(url: SignedUrl | PortUrl | string): Promise<void> {
    await this.#api.call("DELETE", route(["urls", idOf(url)]));
  }

  async info(): Promise<DesktopInfo> {
    return this.#api.call("GET", this.#route());
  }

  /** They replace all that it had. */
  async setLabels(labels: Labels): Promise<void> {
    await this.#api.call("PATCH", this.#route(), { labels }, true);
  }

  /** What the guest can do now, such as "exec", "files", "elements" and "ports". */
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

  protected override hangUp(): void {
    this.#forwards.forEach((forward) => forward.close());
    super.hangUp();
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

  #file(path: string, { archive }: FileOptions): string {
    return route(["desktops", this.id, archive ? "archive" : "files"], { path });
  }
}

/** Unknown options go along, so that the service refuses a misspelt one. */
function launch(argv: readonly string[] | string, options: LaunchOptions) {
  const { shell, timeoutMs, stdin, ...rest } = options;
  const program = shell ? { command: argv } : { argv };
  return { timeout_ms: timeoutMs, ...rest, ...program, stdin: encodeInput(stdin), base64: true };
}

function toText(output: Uint8Array): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(output).replaceAll("\0", "\ufffd");
}

function sign<T = SignedUrl>(api: Api, id: string, body: object): Promise<T> {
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
