// Runs in a browser: import nothing of Node's, and of the core only the files that are needed.
export type { Decision, JournalEvent, Pending, RunEvent } from "../core/events.ts";
export type { PartialOutput } from "../core/partial-output.ts";
export type { RunSummary } from "../core/summary.ts";
export { type ChatOptions, Client, type Input } from "./client.ts";
export { ClientError, type ClientOptions } from "./http.ts";
export type { RemoteRun, ServedResult, ServedRun } from "./run.ts";
export type { ThreadFeed, ThreadListener } from "./thread.ts";
