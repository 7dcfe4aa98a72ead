import { type Json, type Store, UsageError } from "../../core/index.ts";
import { type ForkOptions, fork } from "../../inspect/fork/fork.ts";
import { readHistory, transcriptOf } from "../../inspect/history.ts";
import { driveRun } from "../drive.ts";
import { type AgentFlags, limitsOf, type OutputFlags } from "../flags.ts";
import { readInstructions } from "../instructions.ts";
import { loadAgent } from "../load-agent.ts";
import { readText } from "../read-input.ts";
import { notice } from "../terminal/output.ts";

interface ForkFlags extends AgentFlags, OutputFlags {
  readonly at: number;
  readonly instructionsFile?: string;
  readonly observation?: string;
  readonly observationFile?: string;
}

export async function forkRun(idOrPrefix: string, flags: ForkFlags): Promise<number> {
  const instructions = flags.instructionsFile
    ? (await readText(flags.instructionsFile)).trim()
    : await readInstructions(flags.instructions);
  const observation = await editOf(flags);
  const { agent, run, limits, close } = await loadAgent(
    { ...flags, instructions: undefined },
    { allowFallback: false, carryOn: idOrPrefix },
  );
  try {
    const from = run?.runId ?? idOrPrefix;
    // Passes the resolved model, since its name could resolve to another address.
    const forking = agent.with({ model: agent.models });
    const model = (flags.model ?? run?.forkedFrom) ? agent.models[0]?.id : undefined;
    if (model && agent.models.length > 1) notice(`A fork has one model, so this one uses ${model} with no fallback.`);
    const changes = { model, instructions: instructions ?? (await loggedInstructions(agent.store, from, flags)) };
    const { runId } = await fork(forking, from, { step: flags.at, ...changes, observation });
    if (!flags.quiet) notice(`Forked ${from} as ${runId}.`);
    // Trying another agent on a copy is what a fork is for.
    const job = { resume: runId, limits: limitsOf(flags, limits), handOver: true };
    return (await driveRun(forking, job, flags)).exitStatus;
  } finally {
    await close();
  }
}

/** The built-in agent knows nothing of the program whose log was imported, so it takes that program's instructions. */
async function loggedInstructions(store: Store, runId: string, { agent }: ForkFlags): Promise<string | undefined> {
  if (agent !== undefined) return undefined;
  const { run, config } = transcriptOf(await readHistory(store, runId)).thread;
  return (run?.imported && config?.instructions) || undefined;
}

async function editOf({ observation, observationFile }: ForkFlags): Promise<ForkOptions["observation"]> {
  const given = observation ?? observationFile;
  if (given === undefined) return undefined;
  const [, callId, rest = ""] = /^(\d+\.\d+)=(.*)$/s.exec(given) ?? [];
  if (!callId) throw new UsageError("Put the call's id and = before the observation, as in 2.1=rain.");
  return { callId, data: dataOf(observationFile ? (await readText(rest)).replace(/\n$/, "") : rest) };
}

/** An object or a list is screened field by field, as a tool's own would be. Anything else is text. */
function dataOf(text: string): Json {
  try {
    return /^\s*[[{]/.test(text) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}
