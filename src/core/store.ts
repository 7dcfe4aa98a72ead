import type { Decision, EventData, JournalEvent, LateResult } from "./events.ts";
import type { DeleteOptions, Memory } from "./memory.ts";
import type { Snapshot, Tail } from "./snapshot.ts";
import type { RunStatus, RunSummary } from "./summary.ts";
import type { Usage } from "./usage.ts";

/** The version of the events' shape. A store refuses a journal with a higher one. */
export const JOURNAL_FORMAT = 2;

/** Joins a caller's id and the name of one of their customers, who is a user of their own. */
export const CUSTOMER_SEPARATOR = "~user~";

/** Where journals are kept. Every method rejects with a `StoreError` when the store cannot do its job. */
export interface Store {
  /**
   * Makes the caller the thread's only writer, creating the thread if need be. Rejects with `thread_busy` while a
   * live driver holds it, unless `takeOver` says that a queue's lock has already decided.
   */
  claim(threadId: string, options?: { readonly takeOver?: boolean }): Promise<Claim>;
  /** In order; empty when there is no such thread or run. `after` skips events up to that `seq`. */
  readThread(threadId: string, range?: EventRange): Promise<JournalEvent[]>;
  readRun(runId: string, range?: EventRange): Promise<JournalEvent[]>;
  /** What gives the thread's present state, at a cost that does not grow with its age. */
  readTail(threadId: string): Promise<Tail>;
  getRun(runId: string): Promise<RunSummary | undefined>;
  /** Newest first, but see `dueBy`. */
  listRuns(query?: RunQuery): Promise<RunSummary[]>;
  /** What runs have used, as of the last append. It outlives their journals. */
  usage(query?: UsageQuery): Promise<UsageReport>;
  /** Leaves a message for whichever driver holds the thread, now or next. */
  send(threadId: string, message: InboxMessage): Promise<void>;
  /** A thread's redacted values, for a reader who holds no claim. */
  readSecrets(threadId: string): Promise<Record<string, string>>;
  /**
   * Removes a thread's events, runs, inbox, notices and secrets, and what linked memories derived from it. A driver
   * that holds it loses its claim.
   */
  deleteThread(threadId: string, options?: DeleteOptions): Promise<void>;
  /** Does the same for this user's threads and others' forks of them, and takes their name off `usage`. */
  deleteUser(userId: string, options?: DeleteOptions): Promise<void>;
  /** Finishes the deletions that had `eraseLater`, or that a crash cut short. */
  erase?(options?: EraseOptions): Promise<void>;
  /** Makes deletions reach this memory, until it is closed. An `Agent` links its own. */
  linkMemory?(memory: LinkedMemory): void;
  /** Carries out, in the linked memories, the deletions of this user's threads that another process could not. */
  catchUpMemories?(userId: string): Promise<void>;
  readonly notices?: Notices;
  /** Commits a write, as large as the last one that failed, and rejects if it cannot. */
  check?(): Promise<void>;
  /** What is damaged in the database's file, in the database's own words. Reads all of it. */
  findDamage?(): Promise<string[]>;
  /** Every thread, oldest first, as far as it can be read. For a store whose file can be damaged in part. */
  salvage?(onUnreadable: (what: string) => void): Iterable<JournalEvent[]>;
  close(): Promise<void>;
}

export interface EraseOptions {
  /** Also rebuilds a SQLite file of the first release, so that it can shrink from then on. Writers wait meanwhile. */
  readonly rebuild?: boolean;
}

export type LinkedMemory = Pick<Memory, "forgetThreads" | "erase" | "closed">;

/** A run's ending that has yet to be reported. It is stored with the event, so that no crash comes between the two. */
export interface Notice {
  readonly agent: string;
  readonly threadId: string;
  readonly runId: string;
  /** Of the `run.finished` event. */
  readonly seq: number;
  readonly attempts: number;
  /** Milliseconds since the epoch. */
  readonly dueAt: number;
}

export interface Notices {
  /** The earliest `dueAt` first, due or not. */
  list(agent: string, limit: number): Promise<Notice[]>;
  /** Counts an attempt. False if another has been counted since `notice` was listed, so that one process wins. */
  postpone(notice: Notice, dueAt: number): Promise<boolean>;
  remove(notice: Notice): Promise<void>;
}

export interface AppendOptions {
  readonly sync?: boolean;
  /** An agent's name. Each `run.finished` among the events leaves a `Notice` under it. */
  readonly notify?: string;
  /** The thread before its latest run. The store keeps it, in the same commit, if that spares enough folding or it is `urgent`. */
  readonly snapshot?: Snapshot & { readonly urgent?: boolean };
}

/** Its tail is the thread's at the moment of the claim. */
export interface Claim extends Tail {
  readonly epoch: number;
  /**
   * All or nothing, one call at a time, with `seq` carrying on from the last event. Once it resolves the events
   * survive the process; with `sync`, a power cut too. Rejects with `claim_lost` when a newer epoch exists.
   * After any other failure, other events may be appended in their place.
   */
  append(events: readonly JournalEvent[], options?: AppendOptions): Promise<void>;
  /** Delivers the inbox in order, earlier messages included. A message is removed once the listener resolves. */
  listen(listener: (message: InboxMessage) => Promise<void>): void;
  /** Redacted values by placeholder. They are kept apart from the journal and never exported with it. */
  readSecrets(): Promise<Record<string, string>>;
  addSecrets(secrets: Readonly<Record<string, string>>): Promise<void>;
  /** Safe to call twice, and after the claim was lost. */
  release(): Promise<void>;
}

export interface EventRange {
  readonly after?: number;
  readonly limit?: number;
  /** Stops once about this much stored JSON has been read, but never before the first event. */
  readonly maxBytes?: number;
}

export interface RunQuery {
  readonly threadId?: string;
  readonly userId?: string;
  /** With `userId`: also the runs of users whose id starts with this. */
  readonly orUserIdPrefix?: string;
  /** Only the copies of this user's runs in other users' forks. No index serves it. */
  readonly firstUserId?: string;
  /** The agent's name. */
  readonly agent?: string;
  readonly label?: string;
  /** Leaves out sub-agents' runs, and forks' copies of earlier runs. */
  readonly topLevel?: boolean;
  readonly status?: RunStatus;
  /** Milliseconds since the epoch. */
  readonly startedBefore?: number;
  /** Only waiting runs, and no sub-agent's, whose `wakeAt` is this or earlier. They are listed earliest first. */
  readonly dueBy?: number;
  /** Only runs whose thread no live process holds. */
  readonly unheld?: boolean;
  /** Words that are all in the task, later messages or the answer, in any case. One may be the start of the run's id. */
  readonly search?: string;
  /** The start of the run's id. */
  readonly idPrefix?: string;
  /** Only runs that are listed after this one: the cursor for the next page. */
  readonly before?: string;
  /** The default is 50. */
  readonly limit?: number;
}

export type UsageGroup = "user" | "label" | "model" | "day";

export interface UsageQuery extends Pick<RunQuery, "userId" | "orUserIdPrefix" | "label"> {
  /** There is a row for each combination of these. */
  readonly by?: readonly UsageGroup[];
  readonly model?: string;
  /** Milliseconds since the epoch, or a day such as "2026-03-01". */
  readonly from?: number | string;
  /** A time is left out, and a day is included. */
  readonly to?: number | string;
  /** Whose days are meant. The default is this process's. */
  readonly timeZone?: string;
}

export interface UsageTotal {
  /** A run counts once, with its first request. A sub-agent's does not. */
  readonly runs: number;
  readonly requests: number;
  readonly usage: Usage;
}

/** A member is absent when it was not grouped by, or the row is for runs that have none. */
export interface UsageRow extends UsageTotal {
  readonly userId?: string;
  readonly label?: string;
  readonly model?: string;
  readonly day?: string;
}

export interface UsageReport {
  /** Sorted by their groups. A run with two labels is in the row of each. */
  readonly rows: readonly UsageRow[];
  readonly total: UsageTotal;
  readonly timeZone: string;
}

export type InboxMessage = { readonly runId: string } & (
  | { readonly type: "cancel" | "retry" }
  /** `request` is the `seq` of the event that asked, so a decision can never answer a later question. */
  | {
      readonly type: "decision";
      readonly callId: string;
      readonly request: number;
      readonly decision: Decision;
      readonly by?: string;
    }
  /** For the thread, whichever run is its latest by then. */
  | ({ readonly type: "message" } & EventData["message.received"])
  | { readonly type: "late_result"; readonly result: LateResult }
);
