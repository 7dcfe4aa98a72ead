// Programs over large data, through the real runtime on SQLite, each beside plain Node doing the same job.
// Usage: npm run script -- bench/code-mode/large.ts [SHARE] [JOB]. A share of 1 is 100,000 rows or files, and 40 MB.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { Agent } from "glassloop";
import { sqliteStore } from "glassloop/sqlite";
import { scriptedModel } from "glassloop/testing";
import { codeTool, fileTools } from "glassloop/tools";
import { writeExports } from "../../examples/reconcile/exports.ts";

interface Job {
  prepare(root: string): void;
  readonly code: string;
  /** Gives the right answer. */
  plain(root: string): number;
}

const [share = "1", only] = process.argv.slice(2);
const COUNT = Math.round(100_000 * Number(share));
if (!(COUNT > 0)) throw new Error("The share must be a number above 0.");
const linesOf = (root: string, name: string): string[] => readFileSync(join(root, name), "utf8").split("\n");

const JOBS: Readonly<Record<string, Job>> = {
  join: {
    prepare: (root) => void writeExports(root, COUNT),
    code: `const [orders, payments] = await Promise.all(["orders.csv", "payments.csv"].map((path) => tools.read_table({ path })));
      const paid = new Map(payments.map((row) => [row.order, Number(row.paid)]));
      return orders.filter((row) => paid.get(row.id) !== Number(row.amount)).length;`,
    plain(root) {
      const payments = linesOf(root, "payments.csv").map((line) => line.split(";"));
      const paid = new Map(payments.map(([, order, amount]) => [order, Number(amount)]));
      const orders = linesOf(root, "orders.csv").map((line) => line.split(","));
      return orders.filter(([id, , , amount]) => id?.startsWith("SO") && paid.get(id) !== Number(amount)).length;
    },
  },
  percentile: {
    prepare(root) {
      // A few keys, so that redaction has values to hide and to look for again.
      const lineOf = (n: number): string =>
        `2025-03-01T10:00:00Z 10.0.${n % 250}.7 GET /route${n % 37}/${n} status=200 city=${n % 10 ? "Oslo" : "北京"} agent=curl/8.5 ms=${(n * 7919) % 2003}${n % 50_000 ? "" : ` key=sk-Ab3dEf6hIj9kLm2nOp5q${n}`}\n`;
      writeFileSync(join(root, "access.log"), Array.from({ length: COUNT * 4.2 }, (_, n) => lineOf(n)).join(""));
    },
    code: `const lines = (await tools.read_file({ path: "access.log" })).trim().split("\\n");
      const times = lines.map((line) => Number(/ms=(\\d+)/.exec(line)[1])).sort((a, b) => a - b);
      return times[Math.ceil(times.length * 0.95) - 1];`,
    plain(root) {
      const lines = linesOf(root, "access.log").slice(0, -1);
      const times = lines.map((line) => Number(/ms=(\d+)/.exec(line)?.[1])).sort((a, b) => a - b);
      return times[Math.ceil(times.length * 0.95) - 1] as number;
    },
  },
  glob: {
    prepare(root) {
      writeFileSync(join(root, ".gitignore"), "dist\n*.log\n");
      for (let n = 0; n < COUNT; n++) {
        const folder = join(root, `package${Math.floor(n / 1000)}`, `part${Math.floor(n / 25)}`);
        if (n % 25 === 0) mkdirSync(folder, { recursive: true });
        writeFileSync(join(folder, `file${n}.${n % 10 ? "js" : "ts"}`), n % 10 ? "" : "export {};\n");
      }
    },
    code: `return (await tools.list_files({ path: "**/*.ts" })).length;`,
    plain: (root) => readdirSync(root, { recursive: true }).filter((name) => String(name).endsWith(".ts")).length,
  },
};

async function measure(name: string, { prepare, code, plain }: Job): Promise<object> {
  const top = mkdtempSync(join(tmpdir(), "glassloop-bench-"));
  const [root, store] = [join(top, "files"), sqliteStore(join(top, "runs.db"))];
  try {
    mkdirSync(root);
    prepare(root);
    const plainStart = performance.now();
    const expected = plain(root);
    const plainMs = performance.now() - plainStart;
    const model = scriptedModel([{ tool: "run_code", input: { code } }, "Done."]);
    const agent = new Agent({ model, store, tools: [codeTool({ tools: fileTools({ root }) })] });
    const stalls = monitorEventLoopDelay();
    stalls.enable();
    const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
    const [observation] = (await agent.run("Go")).steps[0]?.observations ?? [];
    const [ms, { user, system }] = [performance.now() - start, process.cpuUsage(cpuBefore)];
    if (!observation?.ok || observation.data !== expected)
      throw new Error(`${name} gave ${JSON.stringify(observation)}`);
    return {
      job: name,
      seconds: Number((ms / 1000).toFixed(1)),
      "CPU seconds": Number(((user + system) / 1e6).toFixed(1)),
      "time / plain Node": Number((ms / plainMs).toFixed(1)),
      "longest stall, ms": Math.round(stalls.max / 1e6),
    };
  } finally {
    await store.close();
    rmSync(top, { recursive: true });
  }
}

const rows: object[] = [];
for (const [name, job] of Object.entries(JOBS)) if (name === (only ?? name)) rows.push(await measure(name, job));
console.table(rows);
