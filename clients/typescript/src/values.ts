// What calls take and give. What the service sends keeps the service's field names.

import type { Frame } from "./picture.js";

export type Point = readonly [x: number, y: number];
export type Size = readonly [width: number, height: number];
/** The ends are excluded. */
export type Region = readonly [x0: number, y0: number, x1: number, y1: number];
export type Button = "left" | "middle" | "right" | "back" | "forward";
export type Dialect = "anthropic" | "openai" | "gemini" | "osworld";
export type Format = "png" | "jpeg";
export type Scope = "view" | "control" | "assist";

export interface Cancellable {
  /** Stops the request in the service too. What it has done by then stays done. */
  signal?: AbortSignal;
}

export interface Observe {
  /** "png" by default. */
  format?: Format;
  quality?: number;
  region?: Region;
  cursor?: boolean;
  /** First waits until the guest is at rest, for up to `timeoutMs` (10 s). True by default. */
  settle?: boolean;
  quietMs?: number;
  timeoutMs?: number;
}

export interface ActOptions extends Cancellable {
  dialect?: Dialect;
  /** Gives the reply a picture of the end. */
  observe?: Observe | boolean;
  /** Needed only to stay safe across a restart of your own program. */
  idempotencyKey?: string;
  /** Whether each action waits until the guest has finished with the last. */
  settle?: boolean;
  /** What becomes of an action that the model flagged for a person's confirmation. */
  confirm?: "refuse" | "ask";
}

export interface Retryable {
  /** Give one of your own only to stay safe across a restart of your program. */
  idempotencyKey?: string;
}

export type Labels = Record<string, string>;

export interface ExecOptions extends Retryable {
  timeoutMs?: number;
  background?: boolean;
  maxOutputBytes?: number;
  /** A relative one starts at the home. */
  cwd?: string;
  /** Variables to add. */
  env?: Record<string, string>;
  stdin?: string | Uint8Array;
}

export interface Result {
  ok: boolean;
  error?: { code: string; message: string; retry_after_ms?: number };
  /** Of a `screenshot` or `zoom`. */
  frame?: Frame;
  /** Of a `type` that was cut short: how many characters went in. */
  typed?: number;
  /** It ran, but perhaps not as it was meant to. */
  warning?: string;
  [field: string]: unknown;
}

export interface Reply {
  /** One for each action. */
  results: Result[];
  frame?: Frame;
  replayed: boolean;
}

export interface DesktopEvent {
  event: string;
  [field: string]: unknown;
}

export interface TextBox {
  text: string;
  box: Region;
}

export interface ScreenText {
  text: string;
  words: TextBox[];
}

export interface GuestWindow {
  id: number;
  title: string;
  class: string;
  pid: number;
  box: Region;
  focused: boolean;
  minimized: boolean;
}

export interface Command {
  /** Null for one that runs in the background, which has a `pid`. */
  exit_code: number | null;
  /** NUL and what is not UTF-8 have become U+FFFD. */
  stdout: string;
  stderr: string;
  /** The exact output. These two are not enumerable, so that logs and JSON leave them out. */
  readonly stdoutBytes: Uint8Array;
  readonly stderrBytes: Uint8Array;
  timed_out: boolean;
  truncated: boolean;
  pid?: number;
}

export interface Snapshot {
  id: string;
  parent: string | null;
  desktop: string | null;
  label: string | null;
  bytes: number;
  pause_ms: number;
  created_at: string;
  expires_at: string | null;
}

export interface SignedUrl {
  id: string;
  scope: Scope;
  ws_url: string;
  vnc_url: string;
  watch_url: string;
  expires_at: string;
}

/** A URL that was issued, without its signature. */
export interface IssuedUrl {
  id: string;
  scope: Scope | null;
  holder: string | null;
  expires_at: string;
  connections: number;
  [field: string]: unknown;
}

export interface DesktopInfo {
  id: string;
  name: string;
  identity: string;
  state: "starting" | "running" | "suspended" | "stopped" | "failed";
  /** A stable word for why it is in its state, such as `idle` or `disk_full`. */
  cause: string | null;
  reason: string | null;
  screen: { width: number; height: number };
  capabilities: string[];
  labels: Labels;
  [field: string]: unknown;
}
