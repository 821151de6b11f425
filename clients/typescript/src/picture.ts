import { toBase64 } from "./base64.js";
import type { Format } from "./values.js";

export class Picture {
  declare readonly data: Uint8Array<ArrayBuffer>;
  declare readonly format: Format;
  declare readonly width: number;
  declare readonly height: number;
  declare readonly seq: number;

  get mediaType(): `image/${Format}` {
    return `image/${this.format}`;
  }

  get base64(): string {
    return toBase64(this.data);
  }

  get dataUrl(): string {
    return `data:${this.mediaType};base64,${this.base64}`;
  }
}

/** A picture of the screen, or of a region. */
export interface Frame extends Picture {
  readonly changed: boolean;
  readonly settled: boolean;
  /** The guest was waited for, and had not finished in time. */
  readonly busy?: boolean;
}

/** A rectangle of the live stream, to be drawn at `x`, `y`. `last` ends an update. */
export interface Patch extends Picture {
  readonly x: number;
  readonly y: number;
  readonly screen: { width: number; height: number };
  readonly last: boolean;
}
