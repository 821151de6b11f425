// A local port that leads to one in the guest. Each TCP connection gets a WebSocket. Node only.

import type { Server, Socket } from "node:net";
import { netModule, webSocketClass } from "./platform.js";
import { explain } from "./socket.js";

/** Half of the lifetime of the URLs that it is given. */
const REUSE_URL_MS = 30_000;
const NORMAL_CLOSURE = 1000;

/** What `ws` has beyond a browser's WebSocket. */
interface NodeWebSocket extends Omit<WebSocket, "send"> {
  send(data: Uint8Array | string, sent?: () => void): void;
  pause(): void;
  resume(): void;
  terminate(): void;
}

/** Listens on 127.0.0.1 at `port`, until it or its desktop's handle is closed. A connection that
 * fails is reset, and `error` says why the last one did. */
export class Forward implements Disposable {
  port = 0;
  error?: Error;
  readonly #sign: () => Promise<string>;
  readonly #forwards: Set<Forward>;
  readonly #connections = new Set<Socket>();
  #server?: Server;
  #url = "";
  #staleAt = 0;

  /** @internal */
  constructor(sign: () => Promise<string>, forwards: Set<Forward>) {
    this.#sign = sign;
    this.#forwards = forwards;
  }

  /** @internal */
  async listen(port: number): Promise<this> {
    const { createServer } = await netModule();
    await this.#freshUrl();
    const server = createServer({ allowHalfOpen: true }, (local) => void this.#accept(local));
    await new Promise<void>((resolve, reject) => {
      server.on("error", reject).listen(port, "127.0.0.1", resolve);
    });
    this.#server = server;
    this.port = server.address().port;
    this.#forwards.add(this);
    return this;
  }

  close(): void {
    this.#forwards.delete(this);
    this.#server?.close();
    this.#connections.forEach(reset);
  }

  [Symbol.dispose](): void {
    this.close();
  }

  async #freshUrl(): Promise<string> {
    const now = Date.now();
    if (now > this.#staleAt) {
      this.#url = await this.#sign();
      this.#staleAt = now + REUSE_URL_MS;
    }
    return this.#url;
  }

  async #accept(local: Socket): Promise<void> {
    this.#connections.add(local);
    local.on("error", () => "it closes next").on("close", () => this.#connections.delete(local));
    try {
      await relay(local, await this.#freshUrl());
      local.destroySoon();
    } catch (failure) {
      this.error = failure as Error;
      this.#staleAt = 0;
      reset(local);
    }
  }
}

/** So that a reply that was cut short cannot pass for a whole one. */
function reset(local: Socket): void {
  if (!local.destroyed) {
    local.resetAndDestroy();
  }
}

async function relay(local: Socket, url: string): Promise<void> {
  const guest = new (await webSocketClass())(url) as unknown as NodeWebSocket;
  let wasOpen = false;
  guest.onopen = () => {
    wasOpen = true;
    if (local.destroyed) {
      return guest.terminate();
    }
    const halfClose = () => guest.send("");
    if (local.readableEnded) {
      halfClose();
    }
    local.on("end", halfClose).on("close", () => guest.terminate());
    local.on("drain", () => guest.resume());
    local.on("data", (piece) => {
      local.pause();
      guest.send(piece, () => local.resume());
    });
  };
  guest.onmessage = ({ data }: MessageEvent<Uint8Array>) => local.write(data) || guest.pause();
  guest.onerror = () => "it closes next";
  const { code, reason } = await new Promise<CloseEvent>((resolve) => (guest.onclose = resolve));
  if (code !== NORMAL_CLOSURE && !local.destroyed) {
    const refusal = wasOpen ? undefined : await explain(url);
    throw refusal ?? new Error(`the socket was closed with ${code} ${reason}`.trim());
  }
}
