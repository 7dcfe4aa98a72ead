import {
  type JournalEvent,
  type Limits,
  type Locals,
  refuseUnknown,
  type Store,
  UsageError,
} from "../../core/index.ts";
import type { Agent } from "../../runtime/agent.ts";
import type { AgentOptions } from "../../runtime/options.ts";
import { ofType } from "../history.ts";
import { threadsOfRun } from "../transfer/export.ts";
import type { ExportSource } from "../transfer/format.ts";
import { reportOf, type Tally } from "./difference.ts";
import { type Replaying, replayThread } from "./replay-thread.ts";

/** An export, all of whose runs are replayed, or one run in a store. */
export type Recording = ExportSource | { readonly store: Store; readonly runId: string };

export interface ReplayOptions {
  /** Changes that are meant. `instructions` also covers the examples and the wording of the output schema. */
  readonly ignore?: readonly ("instructions" | "tools")[];
  /** The limits that the run was started with, where they were not the agent's own. */
  readonly limits?: Partial<Limits>;
  /** In place of those that the agent and its sub-agents make. */
  readonly locals?: Locals;
}

export interface ReplayResult extends Tally {
  readonly passed: boolean;
  /** The verdict in words, with a diff for each difference. */
  readonly report: string;
}

/** Today's agent against recorded replies, results and decisions. No model is asked and nothing is written. */
export async function replay<Output, Context>(
  agent: Agent<Output, Context>,
  recording: Recording,
  given: ReplayOptions = {},
): Promise<ReplayResult> {
  refuseUnknown(given, { ignore: 1, limits: 1, locals: 1 }, "replay()");
  const { ignore = [], limits, locals } = given;
  const unknown = ignore.find((kind) => kind !== "instructions" && kind !== "tools");
  if (unknown !== undefined) throw new UsageError(`A replay can ignore instructions and tools, not ${unknown}.`);
  const threads = await threadsOf(recording);
  const options = { ...agent.options, limits: { ...agent.options.limits, ...limits } } as AgentOptions<unknown>;
  const replaying: Replaying = {
    ...{ threads, ignore, locals, differences: [], unchecked: [], visited: new Set() },
    ...{ runs: 0, steps: 0, diverged: false },
  };
  const runIds = new Set([...threads.values()].flatMap((events) => events.map(({ runId }) => runId)));
  const children = new Set(
    [...threads.values()].flatMap((events) => ofType(events, "tool.started").map(({ childRunId }) => childRunId)),
  );
  for (const [threadId, events] of threads) {
    const [start] = ofType(events.slice(0, 1), "run.started");
    if (children.has(threadId) || runIds.has(start?.parent?.runId ?? "")) continue;
    await replayThread(replaying, options, events, { runId: isStored(recording) ? recording.runId : undefined });
  }
  const { runs, steps, differences, unchecked } = replaying;
  // Passing would say nothing.
  if (steps === 0 && differences.length === 0) throw new UsageError("The recording holds no reply to replay.");
  const tally = { runs, steps, differences, unchecked };
  return { passed: differences.length === 0, ...tally, report: await reportOf(tally) };
}

function isStored(recording: Recording): recording is Extract<Recording, { store: Store }> {
  return typeof recording === "object" && "store" in recording;
}

async function threadsOf(recording: Recording): Promise<Map<string, readonly JournalEvent[]>> {
  const records = isStored(recording)
    ? threadsOfRun(recording.store, recording.runId)
    : (await import("../transfer/read.ts")).readExport(recording);
  const threads = new Map<string, readonly JournalEvent[]>();
  for await (const record of records) if ("events" in record) threads.set(record.threadId, record.events);
  return threads;
}
