// One desktop's socket, which comes back by itself. Connecting never resumes a desktop.

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 4000;
const FROZEN_RETRY_MS = 5000;
const PROBE_TIMEOUT_MS = 15000;
/** Silence is counted in beats, not by the clock, so that a page that was paused takes no fright. */
const BEAT_MS = 1500;
const BEATS_UNTIL = { ping: 2, late: 4, lost: 20 };
const CLOSE_REVOKED = 4403;
const CLOSE_DELETED = 4404;

/**
 * Where a socket's address comes from.
 * @typedef {object} Source
 * @property {() => Promise<string>} path relative and signed
 * @property {() => boolean} renew is told that the address was refused, and says if there is
 *   another
 */

/**
 * @typedef {object} Listener
 * @property {(event: SocketEvent) => void} event
 * @property {(isLate: boolean) => void} late is told when the service falls silent, and speaks again
 * @property {(isFrozen: boolean) => void} lost for now
 * @property {(reason: Problem) => void} ended for good
 */

export class Connection {
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Map<number, {resolve: (reply: unknown) => void, reject: (error: Error) => void}>} */
  #waiting = new Map();
  /** @type {{event: "frame", frame: Frame} | null} */
  #awaitingPicture = null;
  #lastId = 0;
  #retryMs = FIRST_RETRY_MS;
  #retryTimer = 0;
  #beatTimer = 0;
  #silentBeats = 0;
  #closed = false;

  /**
   * @param {Source} source
   * @param {Listener} listener
   */
  constructor(source, listener) {
    this.source = source;
    this.listener = listener;
    this.#open();
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#retryTimer);
    this.#drop();
  }

  /**
   * For a message that needs no answer. A failure comes as an `error` event.
   * @param {object} message
   */
  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) {
      this.#socket.send(JSON.stringify(message));
    }
  }

  /**
   * @param {object} message
   * @param {AbortSignal} [signal] cancels a request that is under way
   */
  ask(message, signal) {
    return new Promise((resolve, reject) => {
      if (this.#socket?.readyState !== WebSocket.OPEN) {
        throw new Error("the desktop is not connected: try again in a moment");
      }
      const id = ++this.#lastId;
      this.#waiting.set(id, { resolve, reject });
      this.send({ id, ...message });
      signal?.addEventListener("abort", () => this.#waiting.has(id) && this.send({ cancel: id }));
    });
  }

  async #open() {
    const path = await this.source.path().catch(() => null);
    if (this.#closed) {
      return;
    }
    if (!path) {
      this.#retry();
      return;
    }
    const url = new URL(`${path}&resume=false`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(url));
    let opened = false;
    socket.onopen = () => (opened = true);
    socket.onmessage = ({ data }) => this.#receive(data);
    socket.onclose = ({ code, reason }) => {
      this.#drop();
      if (code === CLOSE_DELETED) {
        this.listener.ended({ code: "not_found", message: reason });
      } else if (!opened || (code === CLOSE_REVOKED && !this.source.renew())) {
        this.listener.lost(false);
        this.#diagnose(path);
      } else {
        this.#retry();
      }
    };
    this.#silentBeats = 0;
    this.#beatTimer = setInterval(() => this.#checkPulse(), BEAT_MS);
  }

  /**
   * Of all refusals, only a freeze passes.
   * @param {string} path
   */
  async #diagnose(path) {
    const refusal = await refusalOf(path);
    if (this.#closed) {
      return;
    }
    if (refusal?.code === "frozen") {
      this.listener.lost(true);
      this.#retryTimer = setTimeout(() => this.#diagnose(path), FROZEN_RETRY_MS);
    } else if (refusal && !this.source.renew()) {
      this.listener.ended(refusal);
    } else {
      this.#retry();
    }
  }

  /** A browser takes minutes to notice that a network has gone. */
  #checkPulse() {
    const beats = ++this.#silentBeats;
    if (beats === BEATS_UNTIL.ping) {
      this.send({ ping: true });
    } else if (beats === BEATS_UNTIL.late) {
      this.listener.late(true);
    } else if (beats === BEATS_UNTIL.lost) {
      this.#drop();
      this.#retry();
    }
  }

  /** @param {string | Blob} data */
  #receive(data) {
    if (this.#silentBeats >= BEATS_UNTIL.late) {
      this.listener.late(false);
    }
    this.#silentBeats = 0;
    if (typeof data !== "string") {
      if (this.#awaitingPicture) {
        this.listener.event({ ...this.#awaitingPicture, picture: data });
      }
      this.#awaitingPicture = null;
      return;
    }
    const message = JSON.parse(data);
    const asker = this.#waiting.get(message.id);
    this.#waiting.delete(message.id);
    if (message.event === "frame") {
      this.#awaitingPicture = message;
    } else if (message.event) {
      this.#retryMs = FIRST_RETRY_MS;
      this.listener.event(message);
    } else if (message.ok) {
      asker?.resolve(message);
    } else if (asker) {
      asker.reject(Object.assign(new Error(), message.error));
    } else {
      this.listener.event({ event: "error", error: message.error });
    }
  }

  #drop() {
    clearInterval(this.#beatTimer);
    if (this.#socket) {
      this.#socket.onmessage = this.#socket.onclose = null;
      closeQuietly(this.#socket);
    }
    this.#socket = this.#awaitingPicture = null;
    for (const { reject } of this.#waiting.values()) {
      reject(new Error("the connection was lost before the desktop answered"));
    }
    this.#waiting.clear();
  }

  #retry() {
    if (!this.#closed) {
      this.listener.lost(false);
      this.#retryTimer = setTimeout(() => this.#open(), this.#retryMs * (0.5 + Math.random() / 2));
      this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
    }
  }
}

/**
 * Browsers log an error for a socket that is closed while it opens.
 * @param {WebSocket} socket
 */
function closeQuietly(socket) {
  if (socket.readyState === WebSocket.CONNECTING) {
    socket.onopen = () => socket.close();
  } else {
    socket.close();
  }
}

/**
 * A browser hides why a socket was refused, but a plain GET of its URL tells.
 * @param {string} path
 * @returns {Promise<Problem | null>}
 */
async function refusalOf(path) {
  try {
    const response = await fetch(path, { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) });
    return [400, 403].includes(response.status) ? (await response.json()).error : null;
  } catch {
    return null;
  }
}
