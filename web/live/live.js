// What is known of one desktop through its socket. It fires "change" when that changes.

import { Connection } from "./connection.js";

/** @param {Status} status */
export const hasScreen = ({ state }) => state === "running" || state === "starting";

export class Live extends EventTarget {
  /** @type {"idle" | "connecting" | "open" | "lost" | "frozen" | "ended"} */
  link = "idle";
  /** @type {Status | null} */
  status = null;
  /**
   * Why the link has ended.
   * @type {Problem | null}
   */
  ending = null;
  scope = "view";
  /** Whether the link is open, but the service has not been heard for some seconds. */
  isLate = false;
  /** When the last event came before the present connection. */
  lastHeard = "";
  /** Whether the link names nobody, and the person has not said who they are. */
  needsName = false;
  /**
   * Answers that are written but not sent, by their request's id.
   * @type {Map<string, string>}
   */
  drafts = new Map();
  displayIsOn = true;
  hasControl = false;
  isTaking = false;
  #name = "";
  #heardMs = 0;
  /** @type {Connection | null} */
  #connection = null;

  /** @param {import("./connection.js").Source} source */
  constructor(source) {
    super();
    this.source = source;
  }

  /** Whether there is a screen, and a socket to it. */
  get isUp() {
    return this.link === "open" && this.status !== null && hasScreen(this.status);
  }

  /** Whether this page's keys and pointer reach the guest. */
  get mayAct() {
    const isFree = this.scope === "control" && !this.status?.control;
    return this.link === "open" && (this.hasControl || isFree);
  }

  /** Whether someone else has the screen in private. */
  get isHidden() {
    return Boolean(this.status?.control?.private) && !this.hasControl && !this.isTaking;
  }

  connect() {
    if (this.link === "idle") {
      this.#connection = new Connection(this.source, {
        event: (event) => this.#apply(event),
        late: (isLate) => {
          this.isLate = isLate;
          this.#changed();
        },
        lost: (isFrozen) => this.#setLink(isFrozen ? "frozen" : "lost"),
        ended: (reason) => this.end(reason),
      });
      this.#setLink("connecting");
    }
  }

  disconnect() {
    if (this.link !== "ended") {
      this.#connection?.close();
      this.#setLink("idle");
    }
  }

  /** @param {Problem} reason */
  end(reason) {
    this.#connection?.close();
    this.ending = reason;
    this.#setLink("ended");
  }

  /**
   * Takes a description from elsewhere, unless the socket knows better.
   * @param {Status} status
   */
  assume(status) {
    if (this.link !== "open") {
      this.status = { ...status };
      this.#changed();
    }
  }

  /** @param {object} message */
  send(message) {
    this.#connection?.send(message);
  }

  /**
   * @param {object} message
   * @param {AbortSignal} [signal] cancels it
   */
  async ask(message, signal) {
    if (!this.#connection) {
      throw new Error("the desktop is not connected");
    }
    await this.#connection.ask(message, signal);
  }

  /** A picture is the least that wakes a suspended desktop, and every link may ask for one. */
  resume() {
    return this.ask({ observe: { format: "jpeg" } });
  }

  /** @param {string} name */
  async giveName(name) {
    await this.ask({ holder: name });
    this.#name = name;
    this.needsName = false;
  }

  /**
   * Also starts or ends a private interval. Others who have the same link get no share.
   * @param {boolean} inPrivate
   */
  async takeControl(inPrivate) {
    this.isTaking = !this.status?.control;
    try {
      await this.ask({ control: "take", private: inPrivate, exclusive: true });
      this.hasControl = true;
    } finally {
      this.isTaking = false;
      this.#changed();
    }
  }

  /** Sends the drafts along. */
  handBack() {
    const drafts = (this.status?.help ?? []).map(({ id }) => [id, this.drafts.get(id)]);
    const answers = Object.fromEntries(drafts.filter(([, text]) => text?.trim()));
    return this.ask({ control: "release", answers });
  }

  /** @param {(event: SocketEvent) => void} listener */
  onEvent(listener) {
    this.addEventListener("event", (event) => listener(/** @type {CustomEvent} */ (event).detail));
  }

  /**
   * It is also called at once.
   * @param {() => void} listener
   */
  onChange(listener) {
    this.addEventListener("change", listener);
    listener();
  }

  /** @param {SocketEvent} event */
  #apply(event) {
    if (event.event === "hello") {
      this.status = event;
      this.scope = event.scope;
      this.displayIsOn = event.display;
      this.link = "open";
      this.lastHeard = new Date(this.#heardMs).toISOString();
      if (this.#name) {
        this.send({ holder: this.#name });
      }
    } else if (event.event === "display") {
      this.displayIsOn = event.on;
    } else if (this.status) {
      this.status = { ...this.status, ...changesOf(event, this.status) };
      this.hasControl &&= this.status.control !== null;
    }
    if (event.event === "help") {
      this.drafts.delete(event.help.id);
    }
    this.#heardMs = Date.now();
    this.dispatchEvent(new CustomEvent("event", { detail: event }));
    if (event.event !== "frame") {
      this.#changed();
    }
  }

  /** @param {Live["link"]} link */
  #setLink(link) {
    if (this.hasControl && link === "lost") {
      this.dispatchEvent(new Event("controllost"));
    }
    this.link = link;
    this.hasControl = this.isLate = false;
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

/**
 * @param {SocketEvent} event
 * @param {Status} status
 * @returns {Partial<Status>}
 */
function changesOf(event, status) {
  switch (event.event) {
    case "state":
      return { state: event.state, cause: event.cause, reason: event.reason };
    case "resized":
      return { screen: event.screen };
    case "control":
      return { control: event.control };
    case "help": {
      const others = status.help.filter((help) => help.id !== event.help.id);
      return { help: event.help.status === "open" ? [...others, event.help] : others };
    }
    default:
      return {};
  }
}
