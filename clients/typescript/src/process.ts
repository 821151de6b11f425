// A program that runs in the guest, and whose output is read as it comes.

import { type Api, route } from "./api.js";
import { encodeInput, fromBase64 } from "./base64.js";
import type { Output, ProcessInfo, Size } from "./values.js";

/** Under the minute after which many proxies give up on a request. */
const LONG_POLL_MS = 30_000;

export function terminalOf(size?: Size): object | undefined {
  return size && { columns: size[0], rows: size[1] };
}

/** Iterate over it for its output, until it ends. It lives in the guest, so it outlives this handle
 * and goes with snapshots. */
export class Process implements AsyncIterable<Output> {
  readonly id: string;
  readonly pid: number;
  readonly #api: Api;
  readonly #path: string[];
  readonly #stdout = new TextDecoder("utf-8", { ignoreBOM: true });
  readonly #stderr = new TextDecoder("utf-8", { ignoreBOM: true });
  #cursor?: string;

  /** @internal */
  constructor(api: Api, desktop: string, about: ProcessInfo) {
    this.id = about.id;
    this.pid = about.pid;
    this.#api = api;
    this.#path = ["desktops", desktop, "processes", about.id];
  }

  /** What it has written since the last read. With `waitMs`, up to a minute, waits for some. */
  async read({ waitMs = 0 }: { waitMs?: number } = {}): Promise<Output> {
    const query = { cursor: this.#cursor, wait_ms: String(waitMs), base64: "true" };
    const reply = await this.#api.call<Output & { next: string }>("GET", route(this.#path, query));
    this.#cursor = reply.next;
    const { running, exit_code, timed_out, dropped_bytes } = reply;
    const out = fromBase64(reply.stdout);
    const err = fromBase64(reply.stderr);
    const stdout = this.#stdout.decode(out, { stream: running });
    const stderr = this.#stderr.decode(err, { stream: running });
    return Object.defineProperties(
      { stdout, stderr, running, exit_code, timed_out, dropped_bytes },
      { stdoutBytes: { value: out }, stderrBytes: { value: err } },
    ) as Output;
  }

  /** Sends input. With `close`, the input then ends. */
  async write(data: string | Uint8Array = "", { close }: { close?: boolean } = {}): Promise<void> {
    await this.#send({ data: encodeInput(data), base64: true, close });
  }

  /** Takes columns and rows. */
  async resize(terminal: Size): Promise<void> {
    await this.#send({ terminal: terminalOf(terminal) });
  }

  /** Gives the exit code, and discards the output that was not read. */
  async wait(): Promise<number | null> {
    for (;;) {
      const { running, exit_code } = await this.read({ waitMs: LONG_POLL_MS });
      if (!running) {
        return exit_code;
      }
    }
  }

  /** Signals its whole process group. Its output can still be read. */
  async kill(signal: "KILL" | "TERM" | "INT" | "HUP" = "KILL"): Promise<void> {
    await this.#api.call("DELETE", route(this.#path, { signal }), undefined, signal === "KILL");
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Output> {
    for (let running = true; running; ) {
      const output = await this.read({ waitMs: LONG_POLL_MS });
      running = output.running;
      if (!running || output.stdoutBytes.length + output.stderrBytes.length > 0) {
        yield output;
      }
    }
  }

  #send(body: object): Promise<unknown> {
    return this.#api.call("POST", route([...this.#path, "input"]), body);
  }
}
