// What a turn costs on an old thread, against a young one with the same window. Each is measured in a new process.
// Flags: --turns 20000 --photos 100 --only SCENE,SCENE (see scenes.ts) --memory with|without
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { sqliteMemory, sqliteStore } from "glassloop/sqlite";
import { SCENES, type Scene } from "./scenes.ts";

interface Cost {
  readonly ms: number;
  readonly megabytes: number;
}

const text = { type: "string" } as const;
const { values: flags } = parseArgs({
  options: {
    turns: { ...text, default: "20000" },
    photos: { ...text, default: "100" },
    only: text,
    memory: text,
    play: text,
  },
});

function sceneOf(name: string): Scene {
  const scene = SCENES[name];
  if (!scene) throw new Error(`There is no scene ${name}. They are: ${Object.keys(SCENES).join(", ")}.`);
  return scene;
}

async function play(path: string, name: string, hasMemory: boolean, turns: number): Promise<Cost> {
  const store = sqliteStore(path);
  const memory = hasMemory ? sqliteMemory(path) : undefined;
  const player = await sceneOf(name).open({ store, memory });
  const before = process.cpuUsage();
  for (let turn = 0; turn < turns; turn++) await player.turn();
  const { user, system } = process.cpuUsage(before);
  await player.close?.();
  await memory?.close();
  await store.close();
  return { ms: (user + system) / 1000 / turns, megabytes: process.resourceUsage().maxRSS / 1024 };
}

function inNewProcess(...given: Parameters<typeof play>): Cost {
  const args = [...process.execArgv, process.argv[1] ?? "", "--play", JSON.stringify(given)];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

function compare(name: string, hasMemory: boolean): void {
  const folder = mkdtempSync(join(tmpdir(), "old-thread-"));
  const [youngPath, oldPath] = [join(folder, "young.db"), join(folder, "old.db")];
  const { young: youngAge, measured } = sceneOf(name);
  const oldAge = Number(name === "photos" ? flags.photos : flags.turns);
  try {
    inNewProcess(youngPath, name, hasMemory, youngAge);
    copyFileSync(youngPath, oldPath);
    inNewProcess(oldPath, name, hasMemory, oldAge - youngAge);
    const young = inNewProcess(youngPath, name, hasMemory, measured);
    const old = inNewProcess(oldPath, name, hasMemory, measured);
    const both = (of: keyof Cost): string =>
      `${young[of].toFixed(1)}, ${old[of].toFixed(1)} (${(old[of] / young[of]).toFixed(2)}×)`;
    console.log(
      `| ${name} | ${youngAge}, ${oldAge} | ${hasMemory ? "yes" : "no"} | ${both("ms")} | ${both("megabytes")} |`,
    );
  } finally {
    rmSync(folder, { recursive: true });
  }
}

if (flags.play) {
  console.log(JSON.stringify(await play(...(JSON.parse(flags.play) as Parameters<typeof play>))));
} else {
  console.log("| Scene | Turns: young, old | Memory | CPU ms a turn | Peak MB |\n| --- | --- | --- | --- | --- |");
  for (const name of flags.only?.split(",") ?? Object.keys(SCENES)) {
    for (const hasMemory of sceneOf(name).memory) {
      if (flags.memory === undefined || hasMemory === (flags.memory === "with")) compare(name, hasMemory);
    }
  }
}
