import { messageOf, UsageError } from "../../core/index.ts";
import type { ReplaceableServer } from "../../server/serve.ts";
import { importAgent } from "../agent-file.ts";
import { openStore } from "../database.ts";
import type { AgentFlags } from "../flags.ts";
import { type LoadedAgent, loadAgent } from "../load-agent.ts";
import { notice } from "../terminal/output.ts";
import { Reloader } from "./reloader.ts";

export interface WatchedAgent extends LoadedAgent {
  /** Gives the server each new version of the agent, until the function that it returns is called. */
  keepFresh(server: ReplaceableServer): () => Promise<void>;
}

/** Every version works on the first one's store, so that even threads in memory outlast a reload. */
export async function loadWatched(flags: AgentFlags): Promise<WatchedAgent> {
  const { agent: file } = flags;
  if (file === undefined) throw new UsageError("--watch reloads an agent file. Name one with --agent.");
  const reloader = new Reloader(file);
  const store = await openStore(flags, { create: true });
  const load = async (): Promise<LoadedAgent> => {
    const loaded = await loadAgent(flags, { allowFallback: false, serving: true, store });
    const own = (await importAgent(file)).options.store;
    return { ...loaded, close: () => loaded.close().finally(() => (own === store ? undefined : own?.close())) };
  };
  let current = await load().catch((error: unknown) => store.close().then(() => Promise.reject(error)));
  let retiring: Promise<unknown> = Promise.resolve();

  const reload = async (server: ReplaceableServer): Promise<void> => {
    const [old, next] = [current, await load()];
    const { drained } = await server
      .replace(next.agent)
      .catch((error) => next.close().then(() => Promise.reject(error)));
    current = next;
    const closed = drained.then(old.close).catch((error) => notice(`An old agent did not close: ${messageOf(error)}`));
    retiring = Promise.all([retiring, closed]);
  };
  return {
    ...current,
    keepFresh(server) {
      reloader.start(() => reload(server));
      return () => reloader.stop();
    },
    close: () => retiring.then(current.close).finally(() => store.close()),
  };
}
