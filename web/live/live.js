// What is known of one desktop through its socket. It fires "change" when that changes.

import { Connection } from "./connection.js";

/** @param {Status} status */
export const hasScreen = ({ state }) => state === "running" || state === "starting";

export class Live extends EventTarget {
  /** @type {"idle" | "connecting" | "open" | "lost" | "ended"} */
  link = "idle";
  /** @type {Status | null} */
  status = null;
  /**
   * Why the link has ended.
   * @type {Problem | null}
   */
  ending = null;
  scope = "view";
  /** @type {string | null} */
  holder = null;
  displayIsOn = true;
  hasControl = false;
  #isTaking = false;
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
    return Boolean(this.status?.control?.private) && !this.hasControl && !this.#isTaking;
  }

  /** Connecting resumes a suspended desktop. */
  connect() {
    if (this.link === "idle") {
      this.#connection = new Connection(this.source, {
        event: (event) => this.#apply(event),
        lost: () => this.#setLink("lost"),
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

  /** @param {object} message */
  async ask(message) {
    await this.#connection?.ask(message);
  }

  /**
   * Also starts or ends a private interval.
   * @param {boolean} inPrivate
   */
  async takeControl(inPrivate) {
    this.#isTaking = !this.status?.control;
    try {
      await this.ask({ control: "take", private: inPrivate });
      this.hasControl = true;
    } finally {
      this.#isTaking = false;
      this.#changed();
    }
  }

  handBack() {
    return this.ask({ control: "release" });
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
      this.holder = event.holder;
      this.displayIsOn = event.display;
      this.link = "open";
    } else if (event.event === "display") {
      this.displayIsOn = event.on;
    } else if (this.status) {
      this.status = { ...this.status, ...changesOf(event, this.status) };
      this.hasControl &&= this.status.control !== null;
    }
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
    this.hasControl = false;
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
      return { state: event.state, reason: event.reason };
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
