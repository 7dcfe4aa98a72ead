import { UsageError } from "../../core/index.ts";
import { finishRun } from "../drive.ts";
import { Driver } from "../driver.ts";
import { EXIT } from "../exit.ts";
import type { AgentFlags, OutputFlags } from "../flags.ts";
import { loadAgent } from "../load-agent.ts";
import { printOutcome } from "../outcome.ts";
import { readText, STANDARD_INPUT } from "../read-input.ts";
import { resumeAdvice, resumeCommand } from "../resume-command.ts";
import { note, notice, printJson } from "../terminal/output.ts";

export async function steer(
  idOrPrefix: string,
  given: readonly string[],
  flags: AgentFlags & OutputFlags,
): Promise<number> {
  const typed = given.join(" ");
  const words = (typed === STANDARD_INPUT ? await readText(typed) : typed).trim();
  if (words === "") throw new UsageError("There are no words to send.");
  const { agent, run, close } = await loadAgent(flags, { allowFallback: false, carryOn: idOrPrefix, steering: true });
  try {
    const driver = new Driver(agent, flags);
    const steered = await driver.steer(run?.runId ?? idOrPrefix, words);
    const { runId, threadId } = steered;
    // The trace has heard of a run only if the words have started one.
    const started = driver.run && (await driver.follow(steered));
    if (started) return (await finishRun(agent, driver, await driver.drive(async () => started), flags)).exitStatus;

    if (flags.json) printJson(steered);
    notice(`The run ${runId} has your words, and reads them at its next step.`);
    const [unheld] = await agent.store.listRuns({ threadId, status: "running", unheld: true, limit: 1 });
    if (unheld && !unheld.queued) notice(`No process drives it. To carry it on:\n  ${resumeCommand(runId, flags)}`);
    const result = await agent.result(runId);
    if (result?.status === "waiting") {
      notice("It still waits: words settle nothing.");
      printOutcome(result, { ...flags, json: false });
      note(resumeAdvice(result, flags));
    }
    return EXIT.completed;
  } finally {
    await close();
  }
}
