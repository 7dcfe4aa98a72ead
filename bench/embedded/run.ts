/**
 * The embedded model against llama-server, on the same file, threads and requests.
 *
 *   GLASSLOOP_THREADS=2 npm run script -- bench/embedded/run.ts [TASKS]
 */
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { type Model, openaiCompatible } from "glassloop";
import { localModel } from "glassloop/local";
import { score } from "../../evals/one-call/score.ts";
import { TUNING_TASKS } from "../../evals/one-call/tuning-tasks.ts";
import { SMALL_MODEL, smallModelFile, startLlamaServer } from "../../src/models/local/real-model.test-kit.ts";

process.env.GLASSLOOP_THREADS ||= String(availableParallelism());
const stride = Math.ceil(TUNING_TASKS.length / Number(process.argv[2] ?? 12));
const [warmUp, ...tasks] = TUNING_TASKS.filter((_, index) => index % stride === 0 || index === 1);

async function timed<Value>(work: () => Promise<Value>): Promise<{ ms: number; value: Value }> {
  const start = performance.now();
  const value = await work();
  return { ms: Math.round(performance.now() - start), value };
}

async function firstReply(...args: string[]): Promise<string> {
  const script = join(import.meta.dirname, "first-reply.ts");
  return (await promisify(execFile)(process.execPath, [...process.execArgv, script, ...args])).stdout.trim();
}

/** So that no earlier benchmark has left a prefix of these requests on disk. */
function newInstructions(): string {
  return `You are assistant ${randomUUID().slice(0, 6)}. Use a tool when one helps, then answer from its result.`;
}

/** From no process to the first reply. */
async function coldStarts(): Promise<void> {
  const instructions = newInstructions();
  const starts = {
    "llama-server, started for the run": await timed(async () => {
      const server = await startLlamaServer();
      return firstReply(instructions, server.baseURL).finally(server.stop);
    }),
    "embedded, first run": await timed(() => firstReply(instructions)),
    "embedded, prefix on disk": await timed(() => firstReply(instructions)),
  };
  const base = starts["llama-server, started for the run"].ms;
  for (const [name, { ms, value }] of Object.entries(starts))
    console.log(`${name}: ${ms} ms, ${(ms / base).toFixed(2)}x, ${value}`);
}

/** Whole guided runs with both already loaded, taking turns so that both meet the same noise. */
async function warmRuns(): Promise<void> {
  const server = await startLlamaServer();
  const instructions = newInstructions();
  const embedded = localModel(SMALL_MODEL);
  const remote = openaiCompatible({ baseURL: server.baseURL, model: "smollm2" });
  const served: Model = { ...embedded, stream: (request, options) => remote.stream(request, options) };
  const laps = Object.entries({ "llama-server": served, embedded }).map(([name, model]) => ({
    name,
    model,
    ms: 0,
    right: 0,
    tokens: 0,
  }));
  try {
    for (const { model } of laps) await score(warmUp ? [warmUp] : [], { model, instructions });
    for (const task of tasks) {
      for (const lap of laps) {
        const { ms, value } = await timed(() => score([task], { model: lap.model, instructions }));
        lap.ms += ms;
        lap.right += Number(value[0]?.right);
        lap.tokens += value[0]?.result.usage.outputTokens ?? 0;
      }
    }
  } finally {
    await server.stop();
  }
  for (const { name, ms, right, tokens } of laps) {
    const ratio = (ms / (laps[0]?.ms ?? ms)).toFixed(2);
    console.log(
      `${name}, loaded: ${Math.round(ms / tasks.length)} ms a run, ${ratio}x, ${right} of ${tasks.length} right, ${tokens} tokens written`,
    );
  }
}

await smallModelFile();
console.log(`${process.env.GLASSLOOP_THREADS} threads`);
await warmRuns();
await coldStarts();
