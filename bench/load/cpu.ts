import { readFile } from "node:fs/promises";

const TICKS_PER_SECOND = 100;

/** The CPU time of a process, or of its children that have ended. Not a number unless this is Linux. */
export async function cpuSecondsOf(
  pid: number | string | undefined,
  whose: "own" | "children" = "own",
): Promise<number> {
  const stat = (await readFile(`/proc/${pid}/stat`, "utf8").catch(() => "")).split(" ");
  const user = whose === "own" ? 13 : 15;
  return (Number(stat[user]) + Number(stat[user + 1])) / TICKS_PER_SECOND;
}
