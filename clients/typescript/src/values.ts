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

export type Content = string | Uint8Array | Blob;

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

export interface ElementOptions {
  /** The reply lists the elements too. */
  elements?: boolean;
  /** The same, and their ids are drawn into the picture. */
  marks?: boolean;
}

export interface ActOptions extends Cancellable {
  dialect?: Dialect;
  /** Gives the reply a picture of the end. */
  observe?: (Observe & ElementOptions) | boolean;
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

export interface LaunchOptions extends Retryable {
  shell?: boolean;
  /** Takes the permission `root`. */
  root?: boolean;
  timeoutMs?: number;
  /** A relative one starts at the home. */
  cwd?: string;
  /** Variables to add. */
  env?: Record<string, string>;
  stdin?: string | Uint8Array;
}

export interface ExecOptions extends LaunchOptions {
  background?: boolean;
  maxOutputBytes?: number;
}

export interface ProcessOptions extends LaunchOptions {
  /** Columns and rows. */
  terminal?: Size;
}

export interface FileOptions {
  /** The path is a folder, and its content a tar. */
  archive?: boolean;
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
  elements?: ScreenElement[];
  truncated?: boolean;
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

/** Names an element by its `id` in a reading, or by any of the other fields. */
export interface Selector {
  role?: string;
  name?: string;
  label?: string;
  window?: string;
  occurrence?: number;
  id?: number;
}

/** An item of the accessibility tree. Roles and states are ARIA's words. */
export interface ScreenElement {
  id: number;
  parent: number | null;
  role: string;
  name: string;
  value: string | null;
  box: Region;
  states: string[];
  label?: string;
}

export interface ScreenElements {
  elements: ScreenElement[];
  /** A limit or a hung program cut the list short. */
  truncated: boolean;
  /** With `marks`. */
  frame?: Frame;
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

export interface ProcessInfo {
  id: string;
  pid: number;
  command: string;
  running: boolean;
  exit_code: number | null;
  [field: string]: unknown;
}

/** What a process wrote since the last read. */
export interface Output extends Omit<Command, "truncated" | "pid"> {
  /** True until all has been read. */
  running: boolean;
  /** What the guest had to forget before it was read. */
  dropped_bytes: number;
}

export interface DirectoryEntry {
  name: string;
  type: "file" | "directory" | "symlink" | "other";
  bytes: number;
  modified_at: string;
  /** Of a symlink. */
  target?: string;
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
  /** Only in a fleet. */
  replicated?: boolean;
}

export interface SignedUrl {
  id: string;
  scope: Scope;
  ws_url: string;
  vnc_url: string;
  watch_url: string;
  expires_at: string;
}

export interface PortUrl {
  id: string;
  port: number;
  /** Each socket to it carries one TCP connection. */
  ws_url: string;
  /** Proxies HTTP and WebSockets. Append the guest's path. */
  http_url: string;
  expires_at: string;
}

/** A URL that was issued, without its signature. */
export interface IssuedUrl {
  id: string;
  scope: Scope | "port" | null;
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

export interface WorkerInfo {
  name: string;
  state: "ready" | "draining" | "lost";
  desktops: number;
  free_desktops: number;
  [field: string]: unknown;
}

export interface JobSettings {
  flow?: string;
  files?: Record<string, string>;
  desktops?: readonly string[];
  /** Cron's five fields. */
  schedule?: string | null;
  timeZone?: string;
  /** Seconds. */
  catchUp?: number;
  keepFor?: number;
  paused?: boolean;
}

export interface Job {
  name: string;
  desktops: string[];
  schedule: string | null;
  paused: boolean;
  next_start_at: string | null;
  [field: string]: unknown;
}

export interface RunOptions {
  fileName?: string;
  sheet?: string;
  encoding?: string;
  /** The run waits for the schedule's next start. */
  scheduled?: boolean;
  newBatch?: boolean;
  retryFailed?: boolean;
}

export interface RunInfo {
  id: string;
  job: string;
  state: string;
  error: { code: string; message: string } | null;
  /** Rows by state. */
  counts: Record<string, number>;
  /** Rows that still need keying or a decision. */
  open: number;
  [field: string]: unknown;
}

export interface RunRow {
  number: number;
  key: string;
  state: string;
  reason: string | null;
  values: Record<string, string>;
  read: Record<string, string> | null;
  [field: string]: unknown;
}
