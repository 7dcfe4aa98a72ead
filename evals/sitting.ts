import type { EvalCase } from "../src/evals/case.ts";
import { type Attempt, faultsOf } from "../src/evals/check-run.ts";
import type { Results, Trial } from "../src/evals/results.ts";
import { earlierTrials, startResults } from "../src/evals/results-file.ts";
import { runTrials } from "../src/evals/trials.ts";

export interface Sitting {
  readonly setup: Results["setup"];
  readonly out: string;
  /** No case is started after this long. */
  readonly seconds?: string;
}

/** Runs the cases that `out` lacks, and adds them to it. */
export async function runSitting(
  cases: readonly EvalCase[],
  attempt: (evalCase: EvalCase) => Promise<Attempt>,
  { setup, out, seconds }: Sitting,
): Promise<void> {
  const earlier = earlierTrials(out, setup);
  const record = startResults(out, { setup, trials: earlier });
  const onTrial = (trial: Trial): void => {
    record(trial);
    const calls = trial.calls.map(({ tool, input }) => `${tool} ${JSON.stringify(input)}`);
    const story = [...calls, JSON.stringify(trial.answer ?? trial.status)].join(" -> ");
    console.log(`${trial.passed ? "right" : "WRONG"} ${trial.case} (${trial.ms} ms): ${story}`);
  };
  const signal = seconds ? AbortSignal.timeout(Number(seconds) * 1000) : undefined;
  const judged = async (each: EvalCase): Promise<Attempt & { faults: string[] }> => {
    const made = await attempt(each);
    return { ...made, faults: faultsOf(each, made) };
  };
  const trials = await runTrials(cases, judged, { earlier, signal, onTrial });
  console.log(
    `${trials.filter(({ passed }) => passed).length} of ${trials.length} passed; ${cases.length - trials.length} are left.`,
  );
}
