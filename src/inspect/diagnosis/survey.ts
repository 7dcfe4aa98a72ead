import pLimit from "p-limit";
import {
  addUsage,
  NO_USAGE,
  type RunQuery,
  type RunSummary,
  refuseUnknown,
  type Store,
  type Usage,
  UsageError,
  usageOf,
} from "../../core/index.ts";
import { groupsOf } from "./case.ts";
import { findingsOf, SEVERITIES, subjectOf } from "./findings.ts";
import { casesIn, pacer, type Reading, readPaced } from "./read-cases.ts";
import type { Finding, FindingCode } from "./types.ts";

export interface SurveyOptions extends Pick<RunQuery, "userId" | "label" | "agent"> {
  /** The newest so many runs. The default is 1,000. */
  readonly limit?: number;
  /** Only runs that started at this time or later, in milliseconds since the epoch. */
  readonly since?: number;
  readonly signal?: AbortSignal;
}

/** The runs that share a finding about one thing. */
export interface FindingGroup {
  readonly code: FindingCode;
  /** The tool, model, limit or warning that it is about. */
  readonly subject?: string;
  /** The gravest that it had. */
  readonly severity: Finding["severity"];
  readonly runs: number;
  /** All that those runs used, and not only what the trouble cost. */
  readonly usage: Usage;
  /** Its runs in each of the survey's `periods`. */
  readonly byPeriod: readonly number[];
  /** Its share of the newer half of the runs against the older. It is steady unless chance hardly explains the gap. */
  readonly trend: "rising" | "falling" | "steady";
  /** Newest first. */
  readonly examples: readonly { readonly runId: string; readonly task: string; readonly finding: Finding }[];
}

export interface Survey {
  readonly runs: number;
  /** Runs with a cause or a warning. */
  readonly flagged: number;
  readonly usage: Usage;
  /** Equal stretches of time from the oldest run to the newest. */
  readonly periods: readonly { readonly from: number; readonly runs: number }[];
  /** Causes and warnings before notes, and then the most frequent first. */
  readonly groups: readonly FindingGroup[];
  /** Runs whose journals could not be read, which are in none of the figures. */
  readonly unreadable: readonly string[];
}

interface Judged {
  readonly run: RunSummary;
  readonly usage: Usage;
  readonly findings: readonly Finding[];
}

const DEFAULT_RUNS = 1000;
const PAGE_RUNS = 250;
/** For Postgres, where most of the time is round trips. It leaves the pool's other connections to runs. */
const THREADS_AT_ONCE = 3;
const PERIODS = 12;
const EXAMPLES = 3;
/** Standard errors. With two, one steady group in twenty would be shown to move. */
const TELLING_GAP = 2.6;

/** Recent runs, grouped by what went wrong. It gives way to other work every few milliseconds. */
export async function diagnoseAll(store: Store, options: SurveyOptions = {}): Promise<Survey> {
  refuseUnknown(options, { userId: 1, label: 1, agent: 1, limit: 1, since: 1, signal: 1 }, "diagnoseAll()");
  const reading = { store, pace: pacer(options.signal) };
  const runs = await recentRuns(reading, options);
  const judged = new Map<string, Judged>();
  await pLimit(THREADS_AT_ONCE).map(
    groupsOf(runs, ({ threadId }) => threadId),
    ({ all, first }) =>
      judgeThread(first.threadId, all, reading, judged).catch((error: Error & { code?: string }) => {
        // One damaged thread must not hide the rest, but a database that is down is no finding.
        if (options.signal?.aborted || (error.name === "StoreError" && error.code !== "format")) throw error;
      }),
  );
  const unreadable = runs.flatMap(({ runId }) => (judged.has(runId) ? [] : runId));
  return { ...tally(runs.flatMap(({ runId }) => judged.get(runId) ?? [])), unreadable };
}

/** Newest first. Those that are under way have nothing to say yet, and a sub-agent's findings are its parent's. */
async function recentRuns({ store, pace }: Reading, options: SurveyOptions): Promise<RunSummary[]> {
  const { userId, label, agent, limit = DEFAULT_RUNS, since = 0 } = options;
  if (!Number.isInteger(limit) || limit < 1) throw new UsageError(`limit must be a whole number from 1, not ${limit}.`);
  const runs: RunSummary[] = [];
  for (let before: string | undefined; runs.length < limit; await pace()) {
    const page = await store.listRuns({ userId, label, agent, topLevel: true, before, limit: PAGE_RUNS });
    const recent = page.filter(({ startedAt }) => startedAt >= since);
    runs.push(...recent.filter(({ status }) => status !== "running"));
    if (page.length < PAGE_RUNS || recent.length === 0) break;
    before = page.at(-1)?.runId;
  }
  return runs.slice(0, limit).sort((left, right) => right.startedAt - left.startedAt);
}

async function judgeThread(
  threadId: string,
  runs: readonly RunSummary[],
  reading: Reading,
  judged: Map<string, Judged>,
): Promise<void> {
  await reading.pace();
  const wanted = new Map(runs.map((run) => [run.runId, run]));
  for await (const each of casesIn(await readPaced(threadId, reading), reading)) {
    const run = wanted.get(each.thread.run.runId);
    if (run)
      judged.set(run.runId, { run, usage: usageOf(each.thread.run), findings: await findingsOf(each, reading.pace) });
  }
}

/** `judged` are newest first. */
function tally(judged: readonly Judged[]): Omit<Survey, "unreadable"> {
  const [newest = 0, oldest = 0] = [judged[0]?.run.startedAt, judged.at(-1)?.run.startedAt];
  const length = (newest - oldest + 1) / PERIODS;
  const perPeriod = (some: readonly Pick<Judged, "run">[]): number[] => {
    const counts = new Array<number>(PERIODS).fill(0);
    for (const { run } of some) (counts[Math.floor((run.startedAt - oldest) / length)] as number)++;
    return counts;
  };
  const usageIn = (some: readonly Pick<Judged, "usage">[]): Usage =>
    some.reduce((total, { usage }) => addUsage(total, usage), NO_USAGE);
  const keyOf = (finding: Finding): string => `${finding.code} ${subjectOf(finding)}`;
  const hits = judged.flatMap(({ findings, run, usage }, age) =>
    groupsOf(findings, keyOf).map(({ first: finding }) => ({ finding, run, usage, age })),
  );
  const newer = judged.length >> 1;
  const groups = groupsOf(hits, ({ finding }) => keyOf(finding)).map(({ all, first }): FindingGroup => {
    const severity = SEVERITIES.find((each) => all.some(({ finding }) => finding.severity === each)) ?? "note";
    const gravest = all.filter(({ finding }) => finding.severity === severity).slice(0, EXAMPLES);
    return {
      ...{ code: first.finding.code, subject: subjectOf(first.finding), severity },
      ...{ runs: all.length, usage: usageIn(all), byPeriod: perPeriod(all) },
      trend: trendOf(all.filter(({ age }) => age < newer).length, newer, all.length, judged.length),
      examples: gravest.map(({ run: { runId, task }, finding }) => ({ runId, task, finding })),
    };
  });
  const isNote = ({ severity }: Pick<Finding, "severity">): number => Number(severity === "note");
  return {
    runs: judged.length,
    flagged: judged.filter(({ findings }) => !findings.every(isNote)).length,
    usage: usageIn(judged),
    periods: perPeriod(judged).map((runs, at) => ({ from: Math.round(oldest + at * length), runs })),
    groups: groups.sort((left, right) => isNote(left) - isNote(right) || right.runs - left.runs),
  };
}

/** A test of two proportions: `recent` of the `newer` runs, against the rest of `hits` among the rest of `runs`. */
function trendOf(recent: number, newer: number, hits: number, runs: number): FindingGroup["trend"] {
  const [older, share] = [runs - newer, hits / runs];
  const gap = (recent / newer - (hits - recent) / older) / Math.sqrt(share * (1 - share) * (1 / newer + 1 / older));
  return gap > TELLING_GAP ? "rising" : gap < -TELLING_GAP ? "falling" : "steady";
}
