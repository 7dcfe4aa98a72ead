import { randomBytes } from "node:crypto";
import { realpath } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { type ToolContext, ToolError } from "../../core/index.ts";
import { toolResult, type WrappedResult } from "../tool.ts";
import { Backlog, bothEnds } from "./backlog.ts";
import { type Outcome, type Running, startCommand } from "./command.ts";
import { environmentFor } from "./environment.ts";
import { Confiner } from "./sandbox/confine.ts";
import { LONGEST_SECONDS, type Settings } from "./settings.ts";

export interface Request {
  readonly command?: string;
  readonly seconds?: number;
  readonly background?: boolean;
  readonly job?: string;
  readonly stop?: boolean;
}

interface Job {
  readonly owner: string;
  readonly output: Backlog;
  readonly seconds: number;
  running?: Running;
  outcome?: Outcome;
}

const DEFAULT_SECONDS = 120;
/** As much as one result can hold beside its excerpt. A command such as `yes` must meet some limit. */
const KEPT_CHARS = 14_000_000;
const CUT_HINT = "The middle of the output was too long to keep. To have it all, send it to a file.";
const PROGRESS = { everyMs: 100, chars: 8000 } as const;
const MOST_JOBS = { inThread: 8, inAll: 128 } as const;
/** How long the output of a job that has ended waits to be read. */
const UNREAD_MS = 3_600_000;
/** Of the room for a result. The rest is for the lines around it, and for an end that is denser in tokens than the start. */
const EXCERPT_SHARE = 0.8;

/** One tool's commands, and those of them that go on in the background. */
export class Shell {
  readonly #settings: Settings;
  readonly #confiner: Confiner;
  readonly #jobs = new Map<string, Job>();

  constructor(settings: Settings) {
    this.#settings = settings;
    this.#confiner = new Confiner(settings);
  }

  answer(
    { command, seconds, background, job = "", stop }: Request,
    root: string,
    context: ToolContext,
  ): Promise<WrappedResult> {
    if (command === undefined) return this.#read(job, stop ? "stop" : (seconds ?? 0), context);
    if (background) return this.#startJob(command, root, seconds || LONGEST_SECONDS, context);
    return this.#run(command, root, seconds || DEFAULT_SECONDS, context);
  }

  async #start(
    command: string,
    given: string,
    seconds: number,
    signal: AbortSignal,
    onOutput: (text: string) => void,
  ): Promise<Running> {
    const root = await realpath(given).catch(() => {
      throw new ToolError(`The shell's root folder, ${given}, does not exist.`);
    });
    const confined = await this.#confiner.confine(root, environmentFor(this.#settings), signal);
    const running = startCommand({ ...confined, command, root, seconds, onOutput });
    if (signal.aborted) running.stop();
    return running;
  }

  async #run(command: string, root: string, seconds: number, context: ToolContext): Promise<WrappedResult> {
    const { signal, progress, findHidden = () => [] } = context;
    const [output, live] = [new Backlog(KEPT_CHARS, findHidden), new Backlog(PROGRESS.chars, findHidden)];
    const running = await this.#start(command, root, seconds, signal, (text) => {
      output.add(text);
      live.add(text);
    });
    const report = (hasEnded: boolean): void => {
      const text = live.take(hasEnded);
      if (text) progress(text);
    };
    const ticker = setInterval(report, PROGRESS.everyMs, false);
    signal.addEventListener("abort", running.stop);
    const outcome = await running.ended;
    clearInterval(ticker);
    report(true);
    const hint = outcome.timedOut ? "If it needs longer, give more `seconds`, or set `background`." : undefined;
    return resultOf({ output, seconds, outcome }, context, { hint });
  }

  async #startJob(command: string, root: string, seconds: number, context: ToolContext): Promise<WrappedResult> {
    const own = this.#idsOf(context);
    if (own.length >= MOST_JOBS.inThread) {
      throw new ToolError(`This thread has ${own.length} jobs already: ${own.join(", ")}.`, {
        hint: 'Pass one as "job", with "stop": true.',
      });
    }
    if (this.#jobs.size >= MOST_JOBS.inAll) throw new ToolError("There are too many background jobs just now.");
    const id = randomBytes(4).toString("hex");
    const job: Job = {
      owner: ownerOf(context),
      output: new Backlog(KEPT_CHARS, context.findHidden ?? (() => [])),
      seconds,
    };
    this.#jobs.set(id, job);
    try {
      job.running = await this.#start(command, root, seconds, context.signal, (text) => job.output.add(text));
    } catch (error) {
      this.#jobs.delete(id);
      throw error;
    }
    void job.running.ended.then((outcome) => {
      job.outcome = outcome;
      setTimeout(() => this.#jobs.delete(id), UNREAD_MS).unref();
    });
    const { sandbox, network } = this.#settings;
    const apart = sandbox && !network ? " Other commands cannot reach its ports." : "";
    return resultOf(job, context, { job: id, hint: howToRead(id) + apart });
  }

  async #read(id: string, wait: number | "stop", context: ToolContext): Promise<WrappedResult> {
    const job = this.#jobs.get(id);
    if (!job?.running || job.owner !== ownerOf(context)) {
      throw new ToolError(
        `There is no job ${id}. This thread's jobs are: ${this.#idsOf(context).join(", ") || "none"}.`,
        {
          hint: "A job is gone once its end has been read, and ends with the process that started it, as when the run waited.",
        },
      );
    }
    if (wait === "stop") job.running.stop();
    const done = new AbortController();
    const signal = AbortSignal.any([context.signal, done.signal]);
    await Promise.race([
      job.running.ended,
      sleep((wait === "stop" ? LONGEST_SECONDS : wait) * 1000, undefined, { signal }).catch(() => {}),
    ]);
    done.abort();
    if (context.signal.aborted) throw new ToolError("The job was not read.");
    if (job.outcome) this.#jobs.delete(id);
    return resultOf(job, context, { job: id, hint: job.outcome ? undefined : howToRead(id) });
  }

  #idsOf(context: ToolContext): string[] {
    return [...this.#jobs].filter(([, { owner }]) => owner === ownerOf(context)).map(([id]) => id);
  }
}

function ownerOf({ userId, threadId }: ToolContext): string {
  return JSON.stringify([userId, threadId]);
}

function howToRead(id: string): string {
  return `shell({"job":"${id}"}) gives its new output. Add "seconds" to wait for its end, or "stop":true.`;
}

async function resultOf(
  { output: backlog, seconds, outcome }: Omit<Job, "owner">,
  { runtime, findHidden = () => [] }: ToolContext,
  { job, hint: given }: { readonly job?: string; readonly hint?: string },
): Promise<WrappedResult> {
  const isCut = backlog.isCut;
  const hint = isCut ? `${given ?? ""} ${CUT_HINT}`.trim() : given;
  const output = backlog.take(outcome !== undefined);
  const { exitCode = null, timedOut, undone } = outcome ?? {};
  if (runtime.isChild) {
    const flags = { timedOut, running: !outcome || undefined, cut: isCut || undefined };
    return toolResult(
      { exitCode, output, job, undone: undone || undefined, ...flags },
      { hint: isCut ? CUT_HINT : undefined },
    );
  }
  const ending = timedOut
    ? `Timed out after ${seconds} s, and was stopped.`
    : exitCode === null
      ? "Stopped."
      : `Exit code ${exitCode}.`;
  const status = `${outcome ? ending : `The job ${job} is running.`}\n${undone ?? ""}`;
  const room = await runtime.charsToShow?.(status + output);
  if (room === undefined) return toolResult((status + output).trimEnd(), { hint });
  // The model is shown a result's start, and pages through the rest with read_result.
  const excerpt = bothEnds(output, room * EXCERPT_SHARE, findHidden);
  return toolResult(`${status}${excerpt}\n[That was its end. Here it is again, from the start.]\n${output}`, { hint });
}
