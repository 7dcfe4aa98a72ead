import { grouped, type RunStatus, type RunSummary, totalTokens } from "../../core/index.ts";
import { withStore } from "../database.ts";
import type { StoreFlags } from "../flags.ts";
import { table } from "../terminal/layout.ts";
import { columnsOf, notice, print, printJson } from "../terminal/output.ts";
import { localTime, safeLine } from "../terminal/text.ts";

interface RunsFlags extends StoreFlags {
  readonly status?: RunStatus;
  readonly thread?: string;
  readonly user?: string;
  readonly label?: string;
  readonly search?: string;
  readonly limit: number;
  readonly json?: boolean;
}

const HEADER = ["RUN", "STARTED", "STATUS", "STEPS", "TOKENS", "TASK"];
/** Enough of a random id to name its run on a terminal, where the task needs the room. */
const SHORT_ID = /^([\da-f]{8})[\da-f]{12}$/;

export async function runs(flags: RunsFlags): Promise<void> {
  const { status, thread: threadId, user: userId, label, search, limit } = flags;
  // `show` nests a sub-agent's run in its parent's, and a fork's copies never happened.
  const query = { status, threadId, userId, label, search, topLevel: threadId === undefined, limit: limit + 1 };
  const found = await withStore(flags, (store) => store.listRuns(query));
  const shown = found.slice(0, limit);
  if (flags.json) return printJson(shown);
  if (shown.length === 0)
    return notice((status ?? threadId ?? userId ?? label ?? search) ? "No run matches." : "There are no runs yet.");
  print(table([HEADER, ...shown.map(cellsOf)], columnsOf(process.stdout)).join("\n"));
  if (found.length > limit) notice("There are older runs: a higher --limit shows them.");
}

/** A run that waits says for what, and until when. */
function statusText({ status, reason, wakeAt }: RunSummary): string {
  if (status !== "waiting" || !reason) return status;
  const until = wakeAt === undefined ? "" : wakeAt <= Date.now() ? ", due" : ` until ${localTime(wakeAt)}`;
  return safeLine(`waiting: ${reason.code.replaceAll("_", " ")}${until}`);
}

function cellsOf(run: RunSummary): string[] {
  const { runId, startedAt, steps, usage, task, labels } = run;
  const id = process.stdout.isTTY ? runId.replace(SHORT_ID, "$1") : runId;
  return [
    safeLine(id),
    localTime(startedAt),
    statusText(run),
    String(steps),
    grouped(totalTokens(usage)),
    safeLine(labels?.length ? `[${labels.join(", ")}] ${task}` : task),
  ];
}
