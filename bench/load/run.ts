// Holds many runs streaming at once through `glassloop serve` on SQLite, all on loopback. Exits 1 if one goes wrong.
//
//   npm run script bench/load/run.ts -- [--runs 10000] [--pace 20] [--node=--cpu-prof]
//
// --pace is each answer's words a second. --node gives a flag to the server's Node.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { follow, type Outcome } from "./client.ts";
import { probe } from "./probe.ts";
import { RELEASE_MS, startModel, WORDS } from "./scenario.ts";
import { install, spreadOf, startServer } from "./server.ts";

/** Each client arrives when an earlier one has its first words. */
const ARRIVING_AT_ONCE = 20;
const SPARE_FILES = 200;

const { values } = parseArgs({
  options: {
    runs: { type: "string", default: "10000" },
    pace: { type: "string", default: "20" },
    node: { type: "string", multiple: true },
  },
});
const [runs, pace] = [Number(values.runs), Number(values.pace)];
if (!(Number.isInteger(runs) && runs > 0 && pace > 0)) throw new Error("Usage: run.ts [--runs N] [--pace N]");
const { userLimits } = process.report.getReport() as { userLimits?: { open_files: { soft: number | "unlimited" } } };
const mostRuns = Math.floor((Number(userLimits?.open_files.soft) - SPARE_FILES) / 2);
if (runs > mostRuns) throw new Error(`A run takes two sockets, so \`ulimit -n\` allows --runs ${mostRuns} at most.`);

const folder = await install(join(import.meta.dirname, "agent.ts"));
const model = await startModel(pace);
const server = await startServer(folder, model.baseURL, ["--max-runs", String(runs)], values.node);
const idle = await server.usage();
const live = probe(`${server.url}/live`);

const startedAt = performance.now();
const following: Promise<Outcome>[] = [];
const firstWordsMs: number[] = [];
const arrive = async (): Promise<void> => {
  while (following.length < runs) {
    const sentAt = performance.now();
    await new Promise<void>((resolve) =>
      following.push(follow(server.url, following.length, resolve).finally(resolve)),
    );
    firstWordsMs.push(performance.now() - sentAt);
  }
};
await Promise.all(Array.from({ length: ARRIVING_AT_ONCE }, arrive));
const [held, whileArriving] = await Promise.all([server.usage(), live.take()]);

// No answer has gone far yet, so all the runs really stream at once.
const releasedAt = performance.now();
model.release();
const outcomes = await Promise.all(following);
const endedAt = performance.now();
const [done, whileStreaming] = await Promise.all([server.usage(), live.take(true)]);
await server.stop();

const count = (verdict: Outcome["verdict"]): number => outcomes.filter((each) => each.verdict === verdict).length;
const firstEnd = Math.min(...outcomes.map((each) => each.endedAt));
const rounded = (value: number): number => Number(value.toPrecision(3));
const report = {
  runs,
  streamingAtOnce: outcomes.filter(({ firstTextAt }) => firstTextAt !== undefined && firstTextAt <= firstEnd).length,
  ...{ correct: count("correct"), lost: count("lost"), mixedUp: count("mixed up"), failed: count("failed") },
  reconnected: outcomes.filter(({ connections }) => connections > 1).length,
  secondsToArrive: rounded((releasedAt - startedAt) / 1000),
  secondsToStream: rounded((endedAt - releasedAt) / 1000),
  secondsAtTheModelsPace: WORDS / pace + RELEASE_MS / 1000,
  serverPeakMb: Math.round(done.peakMb),
  kbForEachRun: rounded(((done.peakMb - idle.residentMb) * 1024) / runs),
  cpuMsToBeginARun: rounded((held.cpuMs - idle.cpuMs) / runs),
  // With its share of the run's ending.
  cpuMicrosecondsForEachWord: rounded(((done.cpuMs - held.cpuMs) * 1000) / runs / WORDS),
  firstWordsMs: spreadOf(firstWordsMs),
  liveMsWhileArriving: spreadOf(whileArriving),
  liveMsWhileStreaming: spreadOf(whileStreaming),
};
console.log(JSON.stringify(report, undefined, 2));
const problem = outcomes.find((each) => each.problem)?.problem;
if (problem) console.error(`The first problem: ${problem}`);
process.exit(report.correct === runs && report.streamingAtOnce === runs ? 0 : 1);
