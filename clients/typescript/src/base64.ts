/** Few enough to pass as one call's arguments. */
const PIECE_BYTES = 8192;

export function toBase64(bytes: Uint8Array): string {
  let binary = "";
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    binary += String.fromCharCode(...bytes.subarray(start, start + PIECE_BYTES));
  }
  return btoa(binary);
}

export function encodeInput(data?: string | Uint8Array): string | undefined {
  return typeof data === "string" ? toBase64(new TextEncoder().encode(data)) : data && toBase64(data);
}

export function fromBase64(text: string): Uint8Array {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}
