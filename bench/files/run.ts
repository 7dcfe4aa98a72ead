// Speed and memory of the streaming file tools, each beside a plain readline loop over the same file.
// Usage: npx tsx --conditions glassloop-source bench/files/run.ts [MEGABYTES]
import { execFileSync } from "node:child_process";
import { closeSync, createReadStream, mkdtempSync, openSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { fileTools } from "glassloop/tools";

type BuiltinTool = ReturnType<typeof fileTools>[number];

interface Job {
  readonly tool: string;
  readonly input: Readonly<Record<string, string>>;
  /** Of the size that was asked for. */
  readonly share: number;
  readonly header?: string;
  /** The file repeats a block of these. */
  readonly record: (n: number) => string;
  /** How the result must start, for this many blocks. */
  readonly expected: (blocks: number) => string;
  /** What the plain loop does with a line. One line of a gigabyte is more than it can hold. */
  readonly plain?: (line: string) => number;
}

interface Measurement {
  readonly seconds: number;
  readonly peakMegabytes: number;
  readonly result: string;
}

const BLOCK_RECORDS = 10_000;
const FAILED = /GET (?<route>\/\w+).* status=5\d\d/;

const JOBS: Readonly<Record<string, Job>> = {
  "search a log, grouped": {
    tool: "search_files",
    input: { pattern: FAILED.source, group_by: "route" },
    share: 1,
    record: (n) =>
      `2024-03-01T10:00:00Z 10.0.${n % 250}.7 GET /route${n % 37}/${n} status=${n % 50 ? 200 : 503} ms=${n % 900} city=${n % 10 ? "Oslo" : "北京"}\n`,
    expected: (blocks) => `${(blocks * BLOCK_RECORDS) / 50} matching lines`,
    plain: (line) => Number(FAILED.test(line)),
  },
  "search one huge line": {
    tool: "search_files",
    input: { pattern: '"status":5\\d\\d' },
    share: 1,
    record: (n) => `{"id":${n},"status":200},`,
    expected: () => "0 matching lines in 0 of 1 file",
  },
  "sum a table": {
    tool: "analyze_table",
    input: {},
    share: 0.1,
    header: "day,item,amount,count\n",
    record: (n) => `2024-03-01,item ${n % 97},${n % 2 ? "10.10" : "0.20"},${n % 9}\n`,
    expected: (blocks) => `amount: sum ${blocks * 51_500},`,
    plain: (line) => Number(line.split(",")[2]) || 0,
  },
};

async function runTool({ tool: name, input }: Job, root: string): Promise<string> {
  const tool = fileTools({ root }).find(({ spec }) => spec.name === name) as BuiltinTool;
  const context = { signal: new AbortController().signal } as never;
  const result = (await tool.run?.({ path: "data", ...input }, context)) as string | { data: string };
  return typeof result === "string" ? result : result.data;
}

async function runPlain({ plain }: Job, root: string): Promise<string> {
  let total = 0;
  for await (const line of createInterface(createReadStream(join(root, "data")))) total += plain?.(line) ?? 0;
  return String(total);
}

/** In a process of its own, so that the peak memory is this job's alone. */
function measure(name: string, how: "tool" | "plain", root: string): Measurement {
  const command = [...process.execArgv, fileURLToPath(import.meta.url), "--child", name, how, root];
  return JSON.parse(execFileSync(process.execPath, command, { encoding: "utf8" }));
}

function compare(name: string, job: Job, megabytes: number): object {
  const root = mkdtempSync(join(tmpdir(), "glassloop-bench-"));
  try {
    const block = Buffer.from(Array.from({ length: BLOCK_RECORDS }, (_, n) => job.record(n)).join(""));
    const blocks = Math.ceil((megabytes * job.share * 1e6) / block.length);
    const file = openSync(join(root, "data"), "w");
    writeSync(file, job.header ?? "");
    for (let written = 0; written < blocks; written++) writeSync(file, block);
    closeSync(file);
    const { seconds, peakMegabytes, result } = measure(name, "tool", root);
    if (!result.startsWith(job.expected(blocks))) throw new Error(`${name} gave a wrong result: ${result}`);
    const size = (blocks * block.length) / 1e6;
    return {
      job: name,
      MB: Math.round(size),
      seconds: Number(seconds.toFixed(1)),
      "MB/s": Math.round(size / seconds),
      "peak MB": Math.round(peakMegabytes),
      ...(job.plain && { "time / readline loop": Number((seconds / measure(name, "plain", root).seconds).toFixed(2)) }),
    };
  } finally {
    rmSync(root, { recursive: true });
  }
}

const [first = "1000", name = "", how, root = ""] = process.argv.slice(2);
if (first === "--child") {
  const start = performance.now();
  const result = await (how === "tool" ? runTool : runPlain)(JOBS[name] as Job, root);
  const seconds = (performance.now() - start) / 1000;
  console.log(JSON.stringify({ seconds, peakMegabytes: process.resourceUsage().maxRSS / 1000, result }));
} else {
  if (!(Number(first) > 0)) throw new Error("The size must be a number of megabytes.");
  console.table(Object.entries(JOBS).map(([title, job]) => compare(title, job, Number(first))));
}
