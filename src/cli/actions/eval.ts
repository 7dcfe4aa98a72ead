import { existsSync } from "node:fs";
import { join, parse } from "node:path";
import { counted, type JsonObject, messageOf, UsageError } from "../../core/index.ts";
import type { AnyCase } from "../../evals/case.ts";
import { parseCases } from "../../evals/case-file.ts";
import { checkCases, type EvaluateOptions, evaluate } from "../../evals/evaluate.ts";
import { isResults, parseResults, type Results, type Trial } from "../../evals/results.ts";
import { earlierTrials, startResults } from "../../evals/results-file.ts";
import { compare, summarise } from "../../evals/summary.ts";
import { digestOf, isOutage, stillGood } from "../../evals/trials.ts";
import { verdictOn } from "../../evals/verdict.ts";
import { reviewingAgent } from "../../inspect/reviewer.ts";
import type { Agent } from "../../runtime/agent.ts";
import { importModule } from "../agent-file.ts";
import { EXIT } from "../exit.ts";
import type { AgentFlags } from "../flags.ts";
import { readText } from "../read-input.ts";
import { untilInterrupted } from "../signals.ts";
import { notice, print, printJson } from "../terminal/output.ts";
import { progressBar } from "../terminal/progress.ts";
import { reportLines } from "./eval-report.ts";

interface EvalFlags extends AgentFlags {
  readonly repeats?: number;
  readonly concurrency?: number;
  readonly only?: readonly string[];
  readonly out?: string;
  readonly resume?: boolean;
  readonly compare?: string;
  readonly minPass?: number;
  readonly judge?: string;
  readonly judgeBaseUrl?: string;
  readonly scorers?: string;
  readonly json?: boolean;
  readonly quiet?: boolean;
}

/** A wrong key or a dead endpoint would otherwise be waited out for every case. */
const OUTAGES_IN_A_ROW = 3;
/** The file tools hide a file that starts with this. */
const REPORT_FORMAT = "glassloop-eval-report";

export async function evaluateFile(file: string, flags: EvalFlags): Promise<number> {
  const text = await readText(file);
  const baseline = flags.compare === undefined ? undefined : parseResults(await readText(flags.compare), flags.compare);
  const ran = isResults(text)
    ? { ...parseResults(text, file), file }
    : await runCases(
        chosen(parseCases(text, file), flags, ({ id }) => id),
        file,
        flags,
        baseline,
      );
  if (typeof ran === "number") return ran;

  const trials = chosen(ran.trials, flags, (trial) => trial.case);
  const summary = summarise(trials);
  const before = baseline && chosen(baseline.trials, flags, (trial) => trial.case);
  const comparison = before && compare(before, trials);
  const verdict = verdictOn({ trials, summary, comparison }, flags.minPass);
  const report = { ...verdict, file: ran.file, setup: ran.setup, summary, comparison, trials };
  if (flags.json) printJson({ format: REPORT_FORMAT, ...report });
  else print(reportLines(report, flags).join("\n"));
  return verdict.passed ? EXIT.completed : EXIT.failed;
}

/** Gives an exit status in place of results when it could not finish. */
async function runCases(
  cases: readonly AnyCase[],
  source: string,
  flags: EvalFlags,
  baseline?: Results,
): Promise<(Results & { file: string }) | number> {
  const file = resultsPath(source, flags);
  const digests = new Set(cases.map(digestOf));
  if (baseline?.trials.some(({ digest }) => digests.has(digest)) === false) {
    throw new UsageError(`${flags.compare} has none of these cases as they now stand.`);
  }
  const { loadAgent } = await import("../load-agent.ts");
  const { agent, close } = await loadAgent(flags, { allowFallback: false });
  const stop = new AbortController();
  try {
    const graders = await gradersOf(flags);
    checkCases(agent, cases, graders);
    const { repeats = 1, concurrency, user: userId } = flags;
    const setup = { ...setupOf(agent), ...setupOfGraders(graders) };
    const earlier = earlierTrials(file, setup);
    const record = opened(file, { setup, trials: earlier });
    const seen = stillGood(cases, { earlier, repeats });
    const total = cases.length * repeats;
    const progress = flags.quiet ? undefined : progressBar("items");
    const show = (): void =>
      progress?.({
        label: `${parse(source).base}, ${seen.filter(({ passed }) => !passed).length} failed`,
        done: seen.length,
        total,
      });
    const onTrial = (trial: Trial): void => {
      record(trial);
      seen.push(trial);
      show();
      if (seen.slice(-OUTAGES_IN_A_ROW).filter(isOutage).length === OUTAGES_IN_A_ROW) stop.abort(EXIT.failed);
    };
    const embedder = cases.some(({ memories }) => memories)
      ? await (await import("../choose-embedder.ts")).chooseEmbedder(flags, agent)
      : undefined;
    show();
    const trials = await untilInterrupted((interrupt) => {
      interrupt.addEventListener("abort", () => stop.abort(EXIT.cancelled));
      return evaluate(agent, cases, {
        ...graders,
        repeats,
        concurrency,
        userId,
        embedder,
        earlier,
        onTrial,
        signal: stop.signal,
      });
    });
    if (trials.length === total) {
      // Without the trials of cases that have since been edited or removed, unless only some cases were chosen.
      if (!flags.only) opened(file, { setup, trials });
      return { setup, trials, file };
    }
    if (stop.signal.reason === EXIT.failed) notice(`error: ${outageOf(seen.findLast(isOutage))}`);
    notice(`Stopped after ${trials.length} of ${counted(total, "trial")}. To carry on, add: --out ${file} --resume`);
    return stop.signal.reason;
  } finally {
    await close();
  }
}

type Graders = Pick<EvaluateOptions, "judge" | "scorers">;

async function gradersOf({ judge, judgeBaseUrl: baseUrl, scorers }: EvalFlags): Promise<Graders> {
  if (baseUrl !== undefined && judge === undefined) throw new UsageError("--judge-base-url goes with --judge.");
  const { reviewerOf } = await import("../reviewer.ts");
  return {
    judge: judge === undefined ? undefined : await reviewerOf({ model: [judge], baseUrl }),
    scorers: scorers === undefined ? undefined : ((await importModule(scorers)) as Graders["scorers"]),
  };
}

/** Absent unless they are used, so that earlier results can still be carried on. */
function setupOfGraders({ judge, scorers }: Graders): Results["setup"] {
  return {
    ...(judge && { judge: reviewingAgent(judge).models[0]?.id ?? "" }),
    ...(scorers && {
      scorers: digestOf(
        Object.entries(scorers).flatMap(([name, code]) => (typeof code === "function" ? [name, String(code)] : [])),
      ),
    }),
  };
}

function outageOf(trial: Trial | undefined): string | undefined {
  return trial?.outage ?? trial?.reason?.message;
}

function chosen<Item extends Pick<AnyCase, "tags">>(
  all: readonly Item[],
  { only = [] }: EvalFlags,
  idOf: (item: Item) => string,
): readonly Item[] {
  const isCalled = (item: Item, name: string): boolean => idOf(item) === name || item.tags?.includes(name) === true;
  const unknown = only.find((name) => !all.some((item) => isCalled(item, name)));
  if (unknown !== undefined) throw new UsageError(`No case has the id or tag "${unknown}".`);
  return only.length > 0 ? all.filter((item) => only.some((name) => isCalled(item, name))) : all;
}

function resultsPath(source: string, { out, resume }: EvalFlags): string {
  if (out === undefined) {
    if (resume) throw new UsageError("--resume needs --out, to name the results to carry on.");
    return join(".glassloop", "evals", `${parse(source).name}-${new Date().toISOString().replace(/[-:.]/g, "")}.jsonl`);
  }
  if (existsSync(out) && !resume)
    throw new UsageError(`${out} exists. Add --resume to carry it on, or name another file.`);
  return out;
}

function opened(file: string, results: Results): (trial: Trial) => void {
  try {
    return startResults(file, results);
  } catch (cause) {
    throw new UsageError(`Cannot write ${file}: ${messageOf(cause)}`, "invalid", { cause });
  }
}

function setupOf({ name, models, tools, options }: Agent<unknown>): Results["setup"] {
  const { instructions = "", examples = [], protocol = "auto", limits = {}, modelSettings } = options;
  const { temperature, thinking, contextWindow } = modelSettings ?? {};
  return {
    agent: name,
    model: models.map(({ id }) => id).join(", "),
    protocol,
    limits: limits as JsonObject,
    settings: digestOf({ temperature, thinking, contextWindow }),
    instructions: digestOf(String(instructions)),
    tools: digestOf(tools.map(({ spec }) => spec)),
    examples: digestOf(examples),
  };
}
