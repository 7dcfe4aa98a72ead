import { counted, UsageError } from "../../core/index.ts";
import { prune } from "../../stores/prune.ts";
import { importAgent } from "../agent-file.ts";
import { withStore } from "../database.ts";
import type { StoreFlags } from "../flags.ts";
import { print, printJson } from "../terminal/output.ts";
import { localTime } from "../terminal/text.ts";

interface PruneFlags extends StoreFlags {
  readonly before: string;
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

const HOUR_MS = 3_600_000;
const UNIT_MS: Readonly<Record<string, number>> = { h: HOUR_MS, d: 24 * HOUR_MS, w: 7 * 24 * HOUR_MS };

export async function pruneThreads(flags: PruneFlags): Promise<void> {
  const { dryRun } = flags;
  const before = momentOf(flags.before, "--before");
  const memory = flags.agent === undefined ? undefined : (await importAgent(flags.agent)).options.memory;
  const pruned = await withStore(flags, (store) => prune(store, { before, dryRun, memory }));
  if (flags.json) return printJson(pruned);
  const amount = `${counted(pruned.threadIds.length, "thread")} with ${counted(pruned.runs, "run")}`;
  print(`${dryRun ? "Would delete" : "Deleted"} ${amount} that ended before ${localTime(before.getTime())}.`);
}

/** Strict, because a date that `Date` misread would delete the wrong runs. A date alone is its local midnight. */
export function momentOf(text: string, flag: string): Date {
  const [, count, unit = ""] = /^(\d{1,5})([hdw])$/.exec(text) ?? [];
  if (count) return new Date(Date.now() - Number(count) * (UNIT_MS[unit] ?? Number.NaN));
  const [, day, time = "T00:00"] = /^(\d{4}-\d\d-\d\d)(T.+)?$/.exec(text) ?? [];
  const moment = new Date(`${day}${time}`);
  if (day && !Number.isNaN(moment.getTime()) && new Date(day).toISOString().startsWith(day)) return moment;
  throw new UsageError(`${flag} takes an age (12h, 30d, 8w) or a date (2026-01-31), not "${text}".`);
}
