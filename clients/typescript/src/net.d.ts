// All that is used of Node's `net`, so that building needs none of Node's types.
declare module "node:net" {
  export interface Socket {
    readonly destroyed: boolean;
    readonly readableEnded: boolean;
    on(event: "data", listener: (piece: Uint8Array) => void): this;
    on(event: "close" | "drain" | "end" | "error", listener: () => void): this;
    write(data: Uint8Array): boolean;
    pause(): void;
    resume(): void;
    destroySoon(): void;
    resetAndDestroy(): void;
  }
  export interface Server {
    on(event: "error", listener: (error: Error) => void): this;
    listen(port: number, host: string, listening: () => void): void;
    address(): { port: number };
    close(): void;
  }
  export function createServer(options: object, accept: (socket: Socket) => void): Server;
}
