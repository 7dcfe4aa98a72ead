import { counted, type EndStatus, formatCost, grouped, UsageError } from "../../core/index.ts";
import { ResolvedAgent } from "../../runtime/config.ts";
import { protectPath } from "../../tools/builtin/files/protected-paths.ts";
import { locateOutput, Output } from "../batch/output.ts";
import { Runner, type RunnerOptions } from "../batch/runner.ts";
import { BatchState } from "../batch/state.ts";
import { readTasks } from "../batch/tasks.ts";
import { EXIT, worstOf } from "../exit.ts";
import { type LoadedAgent, loadAgent } from "../load-agent.ts";
import { nameOf } from "../read-input.ts";
import { resumeCommand } from "../resume-command.ts";
import { onStopSignal } from "../signals.ts";
import { note, notice, print, printJson } from "../terminal/output.ts";
import { progressBar } from "../terminal/progress.ts";
import { dotted, safeLine } from "../terminal/text.ts";
import { usageText } from "../trace/describe.ts";
import { type RunFlags, startOptions } from "./run.ts";

interface BatchFlags extends RunFlags {
  readonly output: string;
  readonly concurrency: number;
}

/** The output has them all. */
const UNFINISHED_NAMED = 20;

export async function batch(file: string, given: BatchFlags): Promise<number> {
  const path = locateOutput(given.output, file);
  const state = new BatchState(`${path}.state`, given.output);
  let loaded: LoadedAgent | undefined;
  let output: Output | undefined;
  try {
    await readInput(file, state, given);
    const { maxCost, ...flags } = { ...given, exchanges: false };
    loaded = await loadAgent(flags, { allowFallback: false });
    if (maxCost !== undefined) await new ResolvedAgent(loaded.agent.options).requirePrices({ cost: maxCost });
    const start = startOptions(flags, loaded);
    output = await Output.open(path, state);
    state.refuseChangedTasks();
    let badLines = 0;
    for (const { line, problem } of state.problems()) {
      badLines++;
      note(safeLine(`${nameOf(file)}:${line}: ${problem}`));
    }
    const show = progressOf(flags);
    const runner: Runner = new Runner(loaded.agent, state, output, {
      start: { ...start, background: true, labels: [...(flags.label ?? []), `batch=${output.batchId}`] },
      maxCost,
      concurrency: flags.concurrency,
      onChange: (ended) => show(runner, ended),
    });
    const stopListening = onStopSignal(() => {
      notice("Stopping once the requests and tools under way have ended. Ctrl-C again leaves at once.");
      runner.halt("interrupted");
    });
    await runner.run().finally(stopListening);
    return report(runner, output.batchId, badLines, flags);
  } finally {
    output?.close();
    await loaded?.close();
    state.close();
  }
}

/** All of it before any task runs, so that a bad line is known at once and a change to the file upsets nothing. */
async function readInput(file: string, state: BatchState, { agent }: BatchFlags): Promise<void> {
  protectPath(file, "read-only");
  for await (const line of readTasks(file, { takesContext: agent !== undefined })) state.addLine(line);
  if (state.count() > 0) return;
  const [first] = state.problems();
  throw new UsageError(`No line of ${nameOf(file)} is a task. Line ${first?.line}: ${first?.problem}`);
}

function progressOf({ quiet }: BatchFlags): (runner: Runner, ...ended: Parameters<RunnerOptions["onChange"]>) => void {
  const bar = progressBar("items");
  let named = 0;
  return ({ done, total, counts, usage, halted }, ended) => {
    if (quiet) return;
    const { status, reason, runId } = ended?.outcome ?? {};
    if (ended && status !== "completed" && reason !== halted && named++ < UNFINISHED_NAMED) {
      note(safeLine(dotted(`${ended.task.id} ${status}`, runId && `run ${runId}`, reason?.message)));
    }
    const detail = dotted(formatCost(usage) ?? usageText(usage), countsText({ ...counts, completed: 0 }));
    bar({ label: "Tasks", done, total, detail });
  };
}

function report(
  { total, done, counts, usage, halted }: Runner,
  batch: string,
  badLines: number,
  flags: BatchFlags,
): number {
  const notStarted = total - done;
  const isCutShort = halted && notStarted + counts.stopped + counts.failed > 0;
  if (flags.json) printJson({ batch, tasks: total, ...counts, notStarted, badLines, usage });
  else {
    const rest = [
      notStarted > 0 && `${grouped(notStarted)} not started`,
      badLines > 0 && counted(badLines, "bad line"),
    ];
    print(dotted(counted(total, "task"), countsText(counts), ...rest, usageText(usage)));
  }
  if (isCutShort) {
    const condition = { interrupted: "", cost: ", with a higher one,", failing: ", once that is put right," }[
      halted.code
    ];
    notice(`${halted.message} The same command${condition} carries it on.`);
  }
  if (counts.waiting > 0) {
    notice(
      `To settle a task that waits:\n  ${resumeCommand("RUN", flags)}\nThe batch, run again, then updates its line.`,
    );
  }
  return worstOf([
    ...(["waiting", "stopped", "failed"] as const).filter((status) => counts[status] > 0).map((status) => EXIT[status]),
    ...(badLines + counts.cancelled > 0 ? [EXIT.failed] : []),
    ...(isCutShort ? [halted.code === "interrupted" ? EXIT.cancelled : EXIT.stopped] : []),
  ]);
}

function countsText(counts: Readonly<Record<EndStatus, number>>): string {
  return dotted(...Object.entries(counts).map(([status, count]) => count > 0 && `${grouped(count)} ${status}`));
}
