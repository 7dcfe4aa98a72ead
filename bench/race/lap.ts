// One contestant on one workload, in a process of its own. Prints its figures as JSON.
import type { Contestant, Track } from "./contestant.ts";

export interface Workload {
  readonly calls: number;
  readonly runs: number;
  readonly atOnce: number;
  readonly warmUpRuns: number;
}

export interface LapOrder extends Workload {
  /** The URL of the contestant's module. */
  readonly module: string;
  readonly baseURL: string;
  readonly folder: string;
}

export interface LapFigures {
  readonly msPerStep: number;
  readonly msSinceStart: number;
  readonly peakMb: number;
}

const { module, baseURL, folder, calls, runs, atOnce, warmUpRuns }: LapOrder = JSON.parse(process.argv[2] ?? "");
const TWO_KILOBYTES = "多云 cloudy, 18 C; ".repeat(96);
let lookups = 0;

const track: Track = {
  ...{ baseURL, folder, model: `calls-${calls}`, maxSteps: calls + 5 },
  async lookup({ key }): Promise<string> {
    lookups++;
    return `value of ${key} ${TWO_KILOBYTES}`;
  },
};
const contestant: Contestant = (await import(module)).enter(track);

async function runAll(count: number): Promise<void> {
  let started = 0;
  const lane = async (): Promise<void> => {
    while (started++ < count) {
      const answer = await contestant.run();
      if (!answer.endsWith("done")) throw new Error(`The run ended with ${JSON.stringify(answer.slice(-100))}.`);
    }
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
}

await runAll(warmUpRuns);
const startedAt = performance.now();
await runAll(runs);
const endedAt = performance.now();
const figures: LapFigures = {
  msPerStep: (endedAt - startedAt) / (runs * (calls + 1)),
  msSinceStart: endedAt,
  peakMb: process.resourceUsage().maxRSS / 1024,
};

const expected = (warmUpRuns + runs) * calls;
if (lookups !== expected) throw new Error(`The tool ran ${lookups} times, not ${expected}.`);
await contestant.verify?.(warmUpRuns + runs, expected);
process.stdout.write(JSON.stringify(figures), () => process.exit(0));
