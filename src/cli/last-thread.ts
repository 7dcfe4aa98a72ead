import { resolve } from "node:path";
import { DEFAULT_USER, type RunSummary, UsageError } from "../core/index.ts";
import { importAgent } from "./agent-file.ts";
import { builtInId } from "./built-in-agent.ts";
import { openStore } from "./database.ts";
import { BUILT_IN_AGENT } from "./earlier-run.ts";
import type { AgentFlags, OutputFlags, StartFlags } from "./flags.ts";
import { notice } from "./terminal/output.ts";

/** The flags, with `--continue` turned into `--thread`. A database may also hold other folders' and other people's runs. */
export async function withLastThread<Flags extends AgentFlags & StartFlags & OutputFlags>(
  flags: Flags,
): Promise<Flags> {
  if (!flags.continue) return flags;
  const own = flags.agent === undefined ? undefined : await importAgent(flags.agent);
  const isMine = ({ userId = DEFAULT_USER, queued, agentId }: RunSummary): boolean =>
    userId === (flags.user ?? DEFAULT_USER) &&
    !queued &&
    (own !== undefined || agentId === builtInId(resolve(flags.root ?? ".")));
  const store = await openStore(flags);
  try {
    for (let before: string | undefined; ; ) {
      const runs = await store.listRuns({ agent: own?.name ?? BUILT_IN_AGENT, topLevel: true, before });
      const last = runs.find(isMine);
      if (last && !flags.quiet) notice(`Continuing the thread ${last.threadId}: ${last.task}`);
      if (last) return { ...flags, thread: last.threadId };
      before = runs.at(-1)?.runId;
      if (!before)
        throw new UsageError("There is no conversation here to continue. Leave out --continue.", "not_found");
    }
  } finally {
    // The agent file's own store is needed again.
    if (store !== own?.options.store) await store.close();
  }
}
