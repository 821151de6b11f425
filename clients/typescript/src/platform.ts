// What differs between Node and browsers.

interface Process {
  env?: Record<string, string | undefined>;
  versions?: { node?: string };
}

const process = (globalThis as { process?: Process }).process;

export const isNode = Boolean(process?.versions?.node);

export function setting(name: string): string | undefined {
  return process?.env?.[name];
}

/** Node 20 has none of its own. */
export async function webSocketClass(): Promise<typeof WebSocket> {
  return isNode ? (await import("ws")).default : WebSocket;
}

export async function netModule(): Promise<typeof import("node:net")> {
  if (!isNode) {
    throw new TypeError("a page cannot listen on a port: use createPortUrl");
  }
  const name = "node:net"; // in a variable, which a bundler for browsers leaves alone
  return (await import(name)) as typeof import("node:net");
}

/** `crypto.randomUUID` is missing on pages that came over plain HTTP. */
export function randomHex(bytes: number): string {
  const values = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(values, (value) => value.toString(16).padStart(2, "0")).join("");
}
