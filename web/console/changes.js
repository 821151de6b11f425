// Following the service: one long poll of its change feed for the whole page, and `follow`, with
// which a view keeps what it shows up to date.

import { Refusal } from "./api.js";

const WAIT_MS = 20000;
/** A browser takes minutes to notice that a network has gone. */
const PATIENCE_MS = 10000;
const LOAD_TIMEOUT_MS = 60000;
const POLL_GAP_MS = 200;
const LOAD_GAP_MS = 500;
/** The gap after a slow load is this many times its duration, so a long list is not read nonstop. */
const LOAD_GAP_FACTOR = 3;
const MAX_LOAD_GAP_MS = 10000;
const RETRY_MS = 2000;

/**
 * @typedef {"desktops" | "snapshots" | "recordings" | "audit" | "identities" | "keys" | "secrets"
 *   | "network" | "urls" | "images" | "holds" | "jobs"} Kind
 * @typedef {{changed: string[], reset: boolean, next: string}} News
 */

/** @param {number} durationMs */
const pause = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));

/** It fires "news" with each reply that has some, and "trouble" when `trouble` may have changed. */
export class Changes extends EventTarget {
  /**
   * Why the feed, or a view's load, last failed: by which of them it was.
   * @type {Map<unknown, unknown>}
   */
  #troubles = new Map();
  /** When the page was last known to be up to date. */
  freshAt = new Date().toISOString();

  /**
   * @param {import("./api.js").Api} api
   * @param {AbortSignal} signal
   */
  constructor(api, signal) {
    super();
    /** Settles with the first reply, or the first failure. Any load begun after it misses nothing. */
    this.ready = new Promise((resolve) => this.#run(api, signal, () => resolve(null)));
  }

  /** Why the page may be out of date, or undefined. */
  get trouble() {
    return [...this.#troubles.values()][0];
  }

  /**
   * @param {unknown} source
   * @param {unknown} error null once the source works again
   */
  report(source, error) {
    if (error) {
      this.#troubles.set(source, error);
    } else {
      this.#troubles.delete(source);
    }
    if (this.#troubles.size === 0) {
      this.freshAt = new Date().toISOString();
    }
    this.dispatchEvent(new Event("trouble"));
  }

  /**
   * A browser has six connections to a host for all of its tabs, so a hidden tab holds none, and
   * asks now and then.
   * @param {import("./api.js").Api} api
   * @param {AbortSignal} signal
   * @param {() => void} tried
   */
  async #run(api, signal, tried) {
    let cursor = "";
    let interruption = new AbortController();
    const interrupt = () => interruption.abort();
    document.addEventListener("visibilitychange", interrupt, { signal });
    addEventListener("offline", interrupt, { signal });
    while (!signal.aborted) {
      interruption = new AbortController();
      const wait_ms = document.hidden || this.#troubles.has(this) ? 0 : WAIT_MS;
      const ends = [signal, interruption.signal, AbortSignal.timeout(wait_ms + PATIENCE_MS)];
      try {
        /** @type {News} */
        const news = await api.get("events", { cursor, wait_ms }, AbortSignal.any(ends));
        cursor = news.next;
        this.dispatchEvent(new CustomEvent("news", { detail: news }));
        this.report(this, null);
      } catch (error) {
        if (!interruption.signal.aborted) {
          this.report(this, error);
        }
      }
      tried();
      await pause(document.hidden || this.#troubles.has(this) ? RETRY_MS : POLL_GAP_MS);
    }
  }
}

/** @param {unknown} error */
const mayPass = (error) =>
  error instanceof Refusal && (error.status === 0 || error.status === 429 || error.status >= 500);

/**
 * Runs `load` now, and again after each change of one of the `kinds`, until the context's signal
 * aborts. Runs never overlap. While the service is away, what was drawn stays, the page says that
 * it may be out of date, and `load` is retried.
 * @param {{changes: Changes, signal: AbortSignal}} context
 * @param {Kind[]} kinds
 * @param {(signal: AbortSignal, isReset: boolean) => Promise<unknown>} load after a reset, such as
 *   an erasure, nothing that was loaded before can be kept
 * @param {(error: unknown) => void} [fail] is told of a refusal, and of any failure before the
 *   first success
 * @returns {() => Promise<void>} loads at once, and resolves when that load is over
 */
export function follow({ changes, signal }, kinds, load, fail) {
  /** @type {Promise<unknown>} */
  let running = changes.ready;
  /** @type {Promise<void> | null} */
  let queued = null;
  let hasLoaded = false;
  let isReset = false;
  let timer = 0;
  let restsUntilMs = 0;

  async function run() {
    const [wasReset, startedMs] = [isReset, performance.now()];
    clearTimeout(timer);
    [queued, timer, isReset] = [null, 0, false];
    try {
      signal.throwIfAborted();
      await load(AbortSignal.any([signal, AbortSignal.timeout(LOAD_TIMEOUT_MS)]), wasReset);
      hasLoaded = true;
      changes.report(run, null);
    } catch (error) {
      isReset ||= wasReset;
      recover(error);
    }
    const gapMs = Math.min(LOAD_GAP_FACTOR * (performance.now() - startedMs), MAX_LOAD_GAP_MS);
    restsUntilMs = performance.now() + Math.max(gapMs, LOAD_GAP_MS);
  }

  /** @param {unknown} error */
  function recover(error) {
    if (signal.aborted) {
      return;
    }
    const isShown = fail && !(hasLoaded && mayPass(error));
    changes.report(run, isShown ? null : error);
    if (isShown) {
      fail(error);
    }
    if (mayPass(error)) {
      timer ||= setTimeout(reload, RETRY_MS);
    }
  }

  function reload() {
    queued ??= running.then(run);
    running = queued;
    return queued;
  }

  /** @param {Event} event */
  async function hear(event) {
    const { changed, reset } = /** @type {CustomEvent<News>} */ (event).detail;
    isReset ||= reset;
    if (!queued && (reset || kinds.some((kind) => changed.includes(kind)))) {
      await running;
      timer ||= setTimeout(reload, restsUntilMs - performance.now());
    }
  }

  changes.addEventListener("news", hear, { signal });
  signal.addEventListener("abort", () => changes.report(run, null));
  reload();
  return reload;
}
