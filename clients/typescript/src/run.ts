// One run of a job: a file of rows that the service keys.

import { type Api, route } from "./api.js";
import type { Cancellable, RunInfo, RunRow } from "./values.js";

const POLL_MS = 1000;
const UNFINISHED = ["waiting", "queued", "running"];

/** The run lives in the service, and outlives this handle. */
export class Run {
  readonly id: string;
  readonly #api: Api;

  /** @internal */
  constructor(api: Api, id: string) {
    this.id = id;
    this.#api = api;
  }

  async info(): Promise<RunInfo> {
    return this.#api.call("GET", route(["runs", this.id]));
  }

  /** Gives `info` once the run has ended, in whatever state. `signal` ends only the wait. */
  async wait({ signal }: Cancellable = {}): Promise<RunInfo> {
    for (;;) {
      signal?.throwIfAborted();
      const about = await this.info();
      if (!UNFINISHED.includes(about.state)) {
        return about;
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  /** Stops after the rows in flight. With `force`, stops at once and holds them. */
  async cancel(options: { force?: boolean } = {}): Promise<void> {
    await this.#post("cancel", options);
  }

  /** Queues an ended run again, or a waiting run now. */
  async resume(
    options: { retryFailed?: boolean; newBatch?: boolean; setup?: boolean } = {},
  ): Promise<void> {
    const { retryFailed, newBatch, ...rest } = options;
    await this.#post("resume", { retry_failed: retryFailed, new_batch: newBatch, ...rest });
  }

  async listRows(filter: { state?: string } = {}): Promise<RunRow[]> {
    return this.#api.items(["runs", this.id, "rows"], filter);
  }

  /** Takes the rows' `number`s, or "held" for all held rows. After "retry", call `resume`. */
  async decide(
    decision: "done" | "retry" | "skip",
    rows: readonly number[] | "held",
    options: { force?: boolean } = {},
  ): Promise<void> {
    const which = rows === "held" ? { all_held: true } : { rows };
    await this.#post("decisions", { ...options, ...which, decision });
  }

  /** A PNG of the screen, for a row that went wrong. */
  async picture(row: number): Promise<Uint8Array<ArrayBuffer>> {
    return this.#api.read(route(["runs", this.id, "picture"], { row: String(row) }));
  }

  /** The rows with their states, and all that the flow read. */
  async results(format: "csv" | "xlsx" = "csv"): Promise<Uint8Array<ArrayBuffer>> {
    return this.#api.read(route(["runs", this.id, "results"], { format }));
  }

  /** What the flow fetched from the guest. */
  async listFiles(): Promise<{ id: string; name: string; bytes: number }[]> {
    return this.#api.items(["runs", this.id, "files"]);
  }

  async readFile(id: string): Promise<Uint8Array<ArrayBuffer>> {
    return this.#api.read(route(["runs", this.id, "file"], { file: id }));
  }

  /** A run with done or held rows needs `force`, as the job then forgets them. */
  async delete(options: { force?: boolean } = {}): Promise<void> {
    await this.#api.call("DELETE", route(["runs", this.id], options));
  }

  #post(verb: string, body: object): Promise<unknown> {
    return this.#api.call("POST", route(["runs", this.id, verb]), body);
  }
}
