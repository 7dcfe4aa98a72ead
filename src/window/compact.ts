import {
  applyCompaction,
  appWordsIn,
  type Compaction,
  earlierIn,
  type Message,
  ModelError,
  type ModelRequest,
  type Part,
  READ_RESULT_TOOL,
} from "../core/index.ts";
import { replyRoom } from "./budget.ts";
import { type Count, countMessage, estimateRequest, MARKING_TOKENS, shorten } from "./count.ts";
import type { FitOptions } from "./options.ts";
import { indexOfCalls } from "./results.ts";
import { standingIn } from "./standing.ts";
import { summariseTurns } from "./summary-request.ts";

/** Sizes here are by our own count. Times `scale` they are the provider's. */
export interface Job extends FitOptions {
  readonly history: readonly Message[];
  readonly count: Count;
  readonly scale: number;
  readonly tokensBefore: number;
  /** What to get under. Below `budget` after an overflow, or when the provider counts more than we do. */
  readonly limit: number;
  /** Set when the turn count is what calls for compaction. */
  readonly keepTurns?: number;
}

interface Planning extends Job {
  /** What stays beside the task. */
  readonly standing: readonly Message[];
}

type Change = Omit<Compaction, "tokensBefore" | "tokensAfter">;

const RESULTS_KEPT = 5;
/** Shares of the room, which is what the instructions, tools and task leave of the limit. */
const SHARE = {
  /** The newest turns that stay as they are: this much, or more for the sake of the last results. */
  recent: 0.2,
  mostRecent: 0.65,
  /** Masking must get down to this, or the next compaction would follow too soon. */
  afterMask: 0.5,
  /** Taken off the room before the others are. */
  standing: 0.15,
  summary: 0.15,
  largeSummary: 0.03,
  index: 0.08,
} as const;
/** A summary may take this much, or in a large window its `largeSummary` share. */
const USUAL_SUMMARY_TOKENS = 1500;
/** A summary request with less room than this would hold little but its own instructions. */
const LEAST_RECORD_TOKENS = 1000;
const LEAST_SUMMARY_TOKENS = 24;
/** Stands in for the shortest summary, to measure the room that it needs. */
const LEAST_SUMMARY = { summary: "word ".repeat(LEAST_SUMMARY_TOKENS), index: "…" };
const MOST_INDEX_TOKENS = 800;

/** Compacts in one big step, since each compaction costs the provider's prefix cache. */
export async function compact(job: Job): Promise<Compaction[]> {
  const { history, thread, budget, scale } = job;
  const task = [...appWordsBeside(job), ...history.filter(({ seq }) => seq === thread.run.taskSeq)];
  const least = sizeOf(job, task);
  if (least > budget) throw tooLarge(job);
  const standing = standingIn(thread, history, (job.limit - least) * SHARE.standing, job.count);
  const floor = sizeOf(job, [...task, ...standing]);
  const room = Math.max(0, job.limit - floor);
  const changes = await plan({ ...job, standing }, floor, room);

  let tokensBefore = job.tokensBefore;
  let size = sizeOf(job, history);
  const compactions = changes.flatMap((change, index) => {
    const after = sizeAfter(job, changes.slice(0, index + 1));
    if (after >= size && job.keepTurns === undefined && change.strategy !== "summary") return [];
    const compaction = { ...change, tokensBefore, tokensAfter: Math.round(after * scale) };
    [size, tokensBefore] = [after, compaction.tokensAfter];
    return [compaction];
  });
  if (size > budget || (job.overflowed && compactions.length === 0)) throw tooLarge(job);
  return compactions;
}

/** What stays besides the task. */
function appWordsBeside({ history, thread }: Job): Message[] {
  const parts = appWordsIn(history);
  const isInTask = history.some(
    (message) => message.seq === thread.run.taskSeq && message.parts.includes(parts[0] as Part),
  );
  return parts.length > 0 && !isInTask ? [{ role: "user", parts, seq: 0 }] : [];
}

async function plan(job: Planning, floor: number, room: number): Promise<Change[]> {
  const { history, window, limit } = job;
  const cut = chooseCut(job, room);
  const reach = reachOf(job, cut);
  if (window.strategy !== "slide" && job.keepTurns === undefined && !job.cannotReadBack) {
    const mask: Change = { strategy: "mask", ...reach };
    if (sizeAfter(job, [mask]) <= floor + room * SHARE.afterMask) return [mask];
  }
  const least = needsSummary(job, history.slice(0, cut)) ? LEAST_SUMMARY : { summary: "" };
  const bare: Change = { strategy: "slide", ...reach, ...least };
  const fits = (changes: Change[], tokens: number): boolean => sizeAfter(job, changes) <= tokens;
  if (fits([bare], limit)) return drop(job, cut, room, []);

  // The newest step is too large by itself. Its results can be hidden, to be read in pages.
  const maskAll: Change = { strategy: "mask", ...reachOf(job, history.length) };
  const newest = history.at(-1);
  const isPaging = newest?.role === "tool" && newest.call.tool === READ_RESULT_TOOL;
  if (isPaging && !fits([bare], job.budget)) throw tooLarge(job);
  if (isPaging || (!job.overflowed && fits([bare], job.budget))) return drop(job, cut, room, []);
  return fits([bare, maskAll], job.budget) ? drop(job, cut, room, [maskAll]) : drop(job, history.length, room, []);
}

/** The index of the first message that stays as it is. Never a result, so that no call is parted from one. */
function chooseCut({ history, thread, count, keepTurns = Infinity }: Job, room: number): number {
  let cut = history.length;
  let [tokens, results, turns] = [0, 0, 0];
  let resultsKept = 0;
  for (let index = history.length - 1; index > 0; index--) {
    const message = history[index] as Message;
    if (message.seq !== thread.run.taskSeq) tokens += countMessage(message, count);
    if (message.role === "tool") {
      tokens += MARKING_TOKENS;
      results++;
      continue;
    }
    if (message.role === "assistant") turns++;
    const wanted = resultsKept < RESULTS_KEPT && (results > resultsKept || message.seq > thread.run.taskSeq);
    const tooMuch = turns > keepTurns || tokens > room * (wanted ? SHARE.mostRecent : SHARE.recent);
    // The model must see its newest step, whatever was said after it.
    const holdsNewest = cut < history.length && (resultsKept > 0 || results === 0 || message.seq < thread.run.taskSeq);
    if (tooMuch && holdsNewest) break;
    [cut, resultsKept] = [index, results];
  }
  return cut;
}

function seqBefore(history: readonly Message[], cut: number): number {
  return history.slice(0, cut).findLast((message) => message.role !== "tool")?.seq ?? 0;
}

/** How far a change reaches that ends at `cut`, and what it spares. */
function reachOf({ history, standing }: Planning, cut: number): Pick<Change, "through" | "kept"> {
  const reached = new Set(history.slice(0, cut).map(({ seq }) => seq));
  const kept = standing.map(({ seq }) => seq).filter((seq) => reached.has(seq));
  return { through: seqBefore(history, cut), kept: kept.length > 0 ? kept : undefined };
}

/** Takes the turns before `cut` out, and leaves a summary and an index in what room `then` leaves. */
async function drop(job: Planning, cut: number, room: number, then: Change[]): Promise<Change[]> {
  const { history, count } = job;
  const old = history.slice(0, cut);
  const earlier = earlierIn(old);
  const slide: Change = { strategy: "slide", ...reachOf(job, cut) };
  const frames = sizeAfter(job, [{ ...slide, summary: "…", index: "…" }, ...then]);
  const spare = Math.max(0, job.limit - frames) * 0.9;
  const most = Math.max(USUAL_SUMMARY_TOKENS, room * SHARE.largeSummary);
  const summaryTokens = Math.floor(Math.min(most, room * SHARE.summary, spare * 0.65));
  const indexTokens = Math.min(MOST_INDEX_TOKENS, room * SHARE.index, spare * 0.35);
  const index = indexOfCalls(old, earlier.index, indexTokens, count) || undefined;

  if (needsSummary(job, old)) {
    const tokens = Math.max(summaryTokens, LEAST_SUMMARY_TOKENS);
    // Without room even for that, the turns are better kept for a run that has it.
    if (sizeAfter(job, [{ ...slide, ...LEAST_SUMMARY }, ...then]) > job.budget) throw tooLarge(job);
    const summary = await writeSummary(job, old, tokens);
    if (summary) return [{ ...slide, strategy: "summary", summary, index }, ...then];
  }
  // The last summary stays, as far as it still fits.
  const kept = shorten(earlier.summary, summaryTokens, count);
  return [{ ...slide, ...(kept !== earlier.summary && { summary: kept }), index }, ...then];
}

function needsSummary({ window, thread }: Job, old: readonly Message[]): boolean {
  return window.strategy !== "slide" && old.some(({ seq }) => seq !== 0 && seq !== thread.run.taskSeq);
}

async function writeSummary(job: Job, old: readonly Message[], outputTokens: number): Promise<string> {
  const { count, model, limit, budget } = job;
  // A model that thinks first would spend a tight limit on that and write nothing.
  const send = async (request: ModelRequest): Promise<string> =>
    (await job.summarise({ ...request, maxOutputTokens: replyRoom(model) })).text;
  const inputTokens = Math.min(budget, Math.max(limit, LEAST_RECORD_TOKENS)) - outputTokens;
  try {
    return await summariseTurns(job, old, { inputTokens, outputTokens, count }, send);
  } catch (error) {
    if (!(error instanceof ModelError && error.code === "context_overflow") || limit <= LEAST_RECORD_TOKENS)
      throw error;
    // The real window is smaller than was thought, so the turns go in smaller parts.
    const smaller = Math.min(limit, error.contextWindow ?? limit) / 2;
    return writeSummary({ ...job, limit: smaller }, old, Math.min(outputTokens, Math.ceil(smaller * SHARE.summary)));
  }
}

function sizeOf({ requestFor, count }: Job, history: readonly Message[]): number {
  return estimateRequest(requestFor(history), count);
}

function sizeAfter(job: Job, changes: readonly Change[]): number {
  const pinned = { taskSeq: job.thread.run.taskSeq, tainted: job.thread.taint.length > 0 };
  return sizeOf(
    job,
    changes.reduce((history, change) => applyCompaction(history, change, pinned), job.history),
  );
}

function tooLarge(job: Job): ModelError {
  const { history, thread, count, budget, model } = job;
  const task = history.filter(({ seq }) => seq === thread.run.taskSeq);
  const request = job.requestFor(task);
  const countAll = (messages: readonly Message[]): number =>
    messages.reduce((sum, message) => sum + countMessage(message, count), 0);
  const instructions = estimateRequest({ ...request, messages: [], tools: [] }, count);
  const newest = history.slice(history.findLastIndex(({ role }) => role !== "tool"));
  const sizes: [string, number][] = [
    ["the task with its attachments", countAll(task)],
    ["the instructions", instructions],
    ["the client's system messages", countAll(appWordsBeside(job))],
    ["the tool definitions", estimateRequest({ ...request, messages: [] }, count) - instructions],
    ["the examples", countAll(request.messages.filter(({ seq }) => seq === 0))],
    ["the newest step", countAll(newest.filter((message) => !task.includes(message)))],
  ];
  const listed = sizes
    .filter(([, tokens]) => tokens > 0)
    .sort(([, left], [, right]) => right - left)
    .map(([what, tokens]) => `${what} ${tokens}`);
  const problem = job.overflowed
    ? `The request is too long for ${model.id}`
    : `The request cannot fit a window of ${budget} tokens`;
  const isModelsLimit = job.overflowed || budget >= (model.contextWindow ?? Infinity) - replyRoom(model);
  const remedy = isModelsLimit
    ? "give the model a larger window (on Ollama, OLLAMA_CONTEXT_LENGTH)"
    : "raise window.tokens if the model has room";
  const message = `${problem}, and nothing more can be left out. In tokens: ${listed.join(", ")}. Shorten the first, or ${remedy}.`;
  return new ModelError("context_overflow", message);
}
