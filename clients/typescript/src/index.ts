/// <reference lib="esnext.disposable" preserve="true" />

export { Client, connect } from "./client.js";
export type { ClientOptions, ConnectOptions, DesktopOptions, ForkOptions } from "./client.js";
export type { Desktop, Forks } from "./desktop.js";
export { HotdeskError } from "./error.js";
export type { Feed } from "./feed.js";
export type { Forward } from "./forward.js";
export type { Frame, Patch } from "./picture.js";
export type { Process } from "./process.js";
export type { Run } from "./run.js";
export type * from "./values.js";
