import { grouped, type RunQuery, type RunStatus, type RunSummary, type Store, totalTokens } from "../../core/index.ts";
import { withStore } from "../database.ts";
import type { StoreFlags } from "../flags.ts";
import { table } from "../terminal/layout.ts";
import { columnsOf, notice, print, printJson } from "../terminal/output.ts";
import { localTime, safeLine } from "../terminal/text.ts";

interface RunsFlags extends StoreFlags {
  readonly status?: RunStatus;
  readonly thread?: string;
  readonly user?: string;
  readonly search?: string;
  readonly limit: number;
  readonly json?: boolean;
}

const HEADER = ["RUN", "STARTED", "STATUS", "STEPS", "TOKENS", "TASK"];
/** Enough of a random id to name its run on a terminal, where the task needs the room. */
const SHORT_ID = /^([\da-f]{8})[\da-f]{12}$/;

export async function runs(flags: RunsFlags): Promise<void> {
  const { status, thread: threadId, user: userId, search, limit } = flags;
  const found = await withStore(flags, (store) => ownRuns(store, { status, threadId, userId, search }, limit + 1));
  const shown = found.slice(0, limit);
  if (flags.json) return printJson(shown);
  if (shown.length === 0)
    return notice((status ?? threadId ?? userId ?? search) ? "No run matches." : "There are no runs yet.");
  print(table([HEADER, ...shown.map(cellsOf)], columnsOf(process.stdout)).join("\n"));
  if (found.length > limit) notice("There are older runs: a higher --limit shows them.");
}

/** Without sub-agents' runs, which `show` nests in their parent's, or a fork's copies, unless their own thread is asked for. */
async function ownRuns(store: Store, query: RunQuery, limit: number): Promise<RunSummary[]> {
  const found: RunSummary[] = [];
  let page: RunSummary[] = [];
  do {
    page = await store.listRuns({ ...query, limit, before: page.at(-1)?.runId });
    for (const run of page) if (!(run.parentRunId ?? run.copyOf) || query.threadId) found.push(run);
  } while (page.length === limit && found.length < limit);
  return found;
}

function cellsOf({ runId, startedAt, status, steps, usage, task }: RunSummary): string[] {
  const id = process.stdout.isTTY ? runId.replace(SHORT_ID, "$1") : runId;
  return [safeLine(id), localTime(startedAt), status, String(steps), grouped(totalTokens(usage)), safeLine(task)];
}
