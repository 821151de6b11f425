// One WebSocket's life: whole messages with their pictures, until it ends or falls silent.

import { HotdeskError, refusalOf } from "./error.js";
import { Picture } from "./picture.js";
import { webSocketClass } from "./platform.js";
import type { Reply, Result } from "./values.js";

const PING_MS = 10_000;
/** Counted in pings and not by the clock, as a hidden page's timers run late. */
const SILENT_PINGS = 4;
const DESKTOP_DELETED = 4404;
const UPGRADE_REQUIRED = 426;

/** A reply, or an event. */
export interface Message extends Result, Pick<Reply, "elements" | "truncated"> {
  id?: string | null;
  event?: string;
  results?: Result[];
  replayed?: boolean;
}

export class Socket {
  heardAt = 0;
  #raw?: WebSocket;
  #end?: (reason: Error) => void;
  #isClosed = false;
  #silentPings = 0;
  #message?: Message;
  /** Those parts of `#message` whose pictures are yet to come. */
  #holders: Result[] = [];

  constructor(private readonly hear: (message: Message) => void) {}

  /** Gives the reason once it has ended: a HotdeskError if trying again would not help. */
  async run(url: string): Promise<Error> {
    const WebSocketClass = await webSocketClass();
    if (this.#isClosed) {
      return new Error("the socket was closed");
    }
    const raw = (this.#raw = new WebSocketClass(url));
    const pings = setInterval(() => this.#ping(), PING_MS);
    const reason = await new Promise<Error>((resolve) => {
      this.#end = resolve;
      raw.binaryType = "arraybuffer";
      raw.onmessage = (event: MessageEvent<string | ArrayBuffer>) => this.#receive(event.data);
      raw.onerror = (event) => resolve(new Error((event as ErrorEvent).message ?? "it failed"));
      raw.onclose = ({ code, reason }) =>
        resolve(
          code === DESKTOP_DELETED
            ? new HotdeskError("not_found", "the desktop was deleted")
            : new Error(`the socket was closed with ${code} ${reason}`.trim()),
        );
    });
    clearInterval(pings);
    raw.onmessage = null;
    raw.close();
    // `ws` would wait half a minute for a dead peer's answer, and keep the process alive.
    (raw as { terminate?: () => void }).terminate?.();
    return this.heardAt || this.#isClosed ? reason : ((await explain(url)) ?? reason);
  }

  send(text: string): void {
    if (this.#raw && this.#raw.readyState === this.#raw.OPEN) {
      this.#raw.send(text);
    }
  }

  /** Sends it if the socket is open, and ignores the reply. */
  tell(message: object): void {
    this.send(JSON.stringify({ ...message, id: "unheeded" }));
  }

  close(): void {
    this.#isClosed = true;
    this.#end?.(new Error("the socket was closed"));
  }

  /** A page cannot see the service's own pings. */
  #ping(): void {
    if (this.#silentPings++ < SILENT_PINGS) {
      this.tell({ ping: 1 });
    } else {
      this.#end?.(new Error(`no answer for ${(SILENT_PINGS * PING_MS) / 1000} s`));
    }
  }

  #receive(data: string | ArrayBuffer): void {
    if (this.#isClosed) {
      return;
    }
    this.heardAt = Date.now();
    this.#silentPings = 0;
    if (typeof data === "string") {
      try {
        this.#message = JSON.parse(data) as Message;
      } catch {
        return this.#end?.(new Error("a message is not JSON"));
      }
      this.#holders = [...(this.#message.results ?? []), this.#message].filter((one) => one.frame);
    } else {
      const holder = this.#holders.shift();
      if (holder?.frame) {
        holder.frame = Object.assign(new Picture(), holder.frame, { data: new Uint8Array(data) });
      }
    }
    if (this.#message && this.#holders.length === 0) {
      this.hear(this.#message);
    }
  }
}

/** A WebSocket does not tell why it was refused, but a plain GET of its URL does. */
export async function explain(url: string): Promise<Error | undefined> {
  try {
    const signal = AbortSignal.timeout(PING_MS);
    const response = await fetch(url.replace(/^ws/, "http"), { signal });
    const refusal = await refusalOf(response);
    return response.status === UPGRADE_REQUIRED ? undefined : refusal;
  } catch {
    return undefined;
  }
}
