import { Readable } from "node:stream";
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
import { createRedactor } from "../../safety/index.ts";
import { ofType } from "../history.ts";
import { threadsOfRun } from "../transfer/export.ts";
import type { ExportSource } from "../transfer/format.ts";
import { reportOf, type Tally } from "./difference.ts";
import { keyOf, type Renewals, renewedText, replaceFile } from "./renew.ts";
import { type Replaying, replayThread, SETUP } from "./replay-thread.ts";

/** An export, all of whose runs are replayed, or one run in a store. */
export type Recording = ExportSource | { readonly store: Store; readonly runId: string };

export interface ReplayOptions {
  /** Changes that are meant. `instructions` also covers the examples and the wording of the output schema. */
  readonly ignore?: readonly ("instructions" | "tools")[];
  /** A change of wording fails it too. */
  readonly strict?: boolean;
  /** Writes today's instructions and tools into the recording, a file, if its steps still go as they did. */
  readonly update?: boolean;
  /** The limits that the run was started with, where they were not the agent's own. */
  readonly limits?: Partial<Limits>;
  /** In place of those that the agent and its sub-agents make. */
  readonly locals?: Locals;
}

export interface ReplayResult extends Tally {
  readonly passed: boolean;
  /** The file was rewritten. */
  readonly updated?: boolean;
  /** The verdict in words, with a diff for each difference. */
  readonly report: string;
}

/** Today's agent against recorded replies, results and decisions. No model is asked. */
export async function replay<Output, Context>(
  agent: Agent<Output, Context>,
  recording: Recording,
  given: ReplayOptions = {},
): Promise<ReplayResult> {
  refuseUnknown(given, { ignore: 1, strict: 1, update: 1, limits: 1, locals: 1 }, "replay()");
  if (!given.update) return (await check(agent, recording, given)).result;
  if (typeof recording !== "string" && !(recording instanceof URL))
    throw new UsageError("Only a file can be updated. A stored run stays as it happened: export it first.");
  const { result, renewals } = await check(agent, recording, { ...given, ignore: [] });
  if (result.differences.length + result.wording.length === 0) return result;
  // The recorded replies were written for the old behaviour, so no update can make them fit a new one.
  const refused = {
    ...result,
    passed: false,
    report: `${result.report}\n\nNot updated: the steps would go otherwise. Record the run again.`,
  };
  if (result.differences.some(({ kind }) => !SETUP.includes(kind))) return refused;
  const { Eraser } = await import("../transfer/erasing.ts");
  const erased = new Eraser(createRedactor(agent.options.redact || undefined, [])).events([...renewals.values()]);
  const text = await renewedText(recording, new Map(erased.map((event) => [keyOf(event), event])));
  const { result: after } = await check(agent, Readable.from([text]), given);
  if (after.differences.length > 0) return refused;
  await replaceFile(recording, text);
  const left =
    after.wording.length > 0 ? ` It cannot take these: ${after.wording.map(({ message }) => message).join(" ")}` : "";
  return { ...result, passed: after.passed, updated: true, report: `${result.report}\n\nUpdated ${recording}.${left}` };
}

async function check<Output, Context>(
  agent: Agent<Output, Context>,
  recording: Recording,
  given: ReplayOptions,
): Promise<{ result: ReplayResult; renewals: Renewals }> {
  const { ignore = [], limits, locals } = given;
  const unknown = ignore.find((kind) => kind !== "instructions" && kind !== "tools");
  if (unknown !== undefined) throw new UsageError(`A replay can ignore instructions and tools, not ${unknown}.`);
  const threads = await threadsOf(recording);
  const options = { ...agent.options, limits: { ...agent.options.limits, ...limits } } as AgentOptions<unknown>;
  const replaying: Replaying = {
    ...{
      threads,
      ignore,
      locals,
      differences: [],
      wording: [],
      renewals: new Map(),
      unchecked: [],
      visited: new Set(),
    },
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
  const { runs, steps, differences, wording, renewals, unchecked } = replaying;
  // Passing would say nothing.
  if (steps === 0 && differences.length === 0) throw new UsageError("The recording holds no reply to replay.");
  const tally = { runs, steps, differences, wording, unchecked };
  const passed = differences.length === 0 && !(given.strict && wording.length > 0);
  return { result: { passed, ...tally, report: await reportOf(tally) }, renewals };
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
