// What a turn costs on an old thread, against a young one with the same window. Each is measured in a new process.
// Flags: --turns 20000 --turns-with-memory 1000 --photos 100 --only turns|photos --memory with|without
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Agent, type Model } from "glassloop";
import { sqliteMemory, sqliteStore } from "glassloop/sqlite";

const PHOTO_BYTES = 2_000_000;
/** `young` turns fill the window, and `measured` ones take in several compactions and snapshots. */
const SCENES = { turns: { young: 100, measured: 150 }, photos: { young: 10, measured: 10 } } as const;
type Scene = keyof typeof SCENES;

interface Cost {
  readonly ms: number;
  readonly megabytes: number;
}

const text = { type: "string" } as const;
const { values: flags } = parseArgs({
  options: {
    turns: { ...text, default: "20000" },
    // With memory a turn still grows with the number of memories that its thread has recalled, so 20,000 take hours.
    "turns-with-memory": { ...text, default: "1000" },
    photos: { ...text, default: "100" },
    only: text,
    memory: text,
    play: text,
  },
});

/** Words from a vocabulary of 5,000, the common ones more often, so that turns recall each other as real ones do. */
function sentence(words: number): string {
  return Array.from({ length: words }, () => `w${Math.floor(5000 ** Math.random()).toString(36)}x`).join(" ");
}

/** Not `scriptedModel`, which keeps every request. */
const model: Model = {
  id: "bench/model",
  contextWindow: 16_000,
  stream: async () => ({ text: sentence(30), calls: [], finish: "stop" }),
};

async function play(path: string, scene: Scene, hasMemory: boolean, turns: number): Promise<Cost> {
  const store = sqliteStore(path);
  const memory = hasMemory ? sqliteMemory(path) : undefined;
  const agent = new Agent({ name: "bench", model, store, memory });
  const before = process.cpuUsage();
  for (let turn = 0; turn < turns; turn++) {
    const photo = scene === "photos" ? [`data:image/jpeg;base64,${randomBytes(PHOTO_BYTES).toString("base64")}`] : [];
    const input = [
      { type: "text", text: sentence(15) } as const,
      ...photo.map((url) => ({ type: "image", url }) as const),
    ];
    const { status, reason, warnings } = await agent.run(input, { threadId: "thread", userId: "ann" });
    const problem = reason ?? warnings.find(({ code }) => code === "memory_unavailable");
    if (status !== "completed" || problem) throw new Error(`A turn went wrong: ${problem?.message}`);
  }
  const { user, system } = process.cpuUsage(before);
  await memory?.close();
  await store.close();
  return { ms: (user + system) / 1000 / turns, megabytes: process.resourceUsage().maxRSS / 1024 };
}

function inNewProcess(...given: Parameters<typeof play>): Cost {
  const args = [...process.execArgv, process.argv[1] ?? "", "--play", JSON.stringify(given)];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

function compare(scene: Scene, hasMemory: boolean): void {
  const folder = mkdtempSync(join(tmpdir(), "old-thread-"));
  const [youngPath, oldPath] = [join(folder, "young.db"), join(folder, "old.db")];
  const { young: youngAge, measured } = SCENES[scene];
  const oldAge = Number(flags[scene === "turns" && hasMemory ? "turns-with-memory" : scene]);
  try {
    inNewProcess(youngPath, scene, hasMemory, youngAge);
    copyFileSync(youngPath, oldPath);
    inNewProcess(oldPath, scene, hasMemory, oldAge - youngAge);
    const young = inNewProcess(youngPath, scene, hasMemory, measured);
    const old = inNewProcess(oldPath, scene, hasMemory, measured);
    const both = (of: keyof Cost): string =>
      `${young[of].toFixed(1)}, ${old[of].toFixed(1)} (${(old[of] / young[of]).toFixed(2)}×)`;
    console.log(
      `| ${youngAge}, ${oldAge} ${scene} | ${hasMemory ? "yes" : "no"} | ${both("ms")} | ${both("megabytes")} |`,
    );
  } finally {
    rmSync(folder, { recursive: true });
  }
}

if (flags.play) {
  console.log(JSON.stringify(await play(...(JSON.parse(flags.play) as Parameters<typeof play>))));
} else {
  console.log("| Young, old | Memory | CPU ms a turn | Peak MB |\n| --- | --- | --- | --- |");
  for (const memory of flags.memory ? [flags.memory] : ["without", "with"]) {
    for (const scene of flags.only ? [flags.only] : Object.keys(SCENES)) compare(scene as Scene, memory === "with");
  }
}
