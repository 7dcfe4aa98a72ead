import { DEFAULT_USER, type JsonObject, type Limits, type RunSummary, type Store, UsageError } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import { changingSubagents, usesMemory } from "../runtime/agent-tree.ts";
import type { AgentOptions } from "../runtime/options.ts";
import { containToolErrors, type StrayError } from "../tools/stray-errors.ts";
import { importAgent } from "./agent-file.ts";
import { builtInAgent, refuseBuiltInFlags, setupOf, withCode } from "./built-in-agent.ts";
import { chooseEmbedder } from "./choose-embedder.ts";
import { chooseModel } from "./choose-model.ts";
import { openMemory, openStore } from "./database.ts";
import {
  checkCanCarryOn,
  type EarlierRun,
  modelsUsed,
  readEarlierRun,
  readEarlierThread,
  type Setup,
} from "./earlier-run.ts";
import { destinationsFromFile } from "./env-file.ts";
import { type AgentFlags, limitsOf, type OutputFlags, withoutUnset } from "./flags.ts";
import { readInstructions } from "./instructions.ts";
import { openMcp } from "./mcp-tools.ts";
import { isLocal, type ModelChoice } from "./model-choice.ts";
import { readOpenapi } from "./openapi-tools.ts";
import { readOutputSchema } from "./output-schema.ts";
import { readPrices } from "./prices.ts";
import { reportError } from "./process.ts";
import { openTelemetry } from "./telemetry.ts";
import { notice } from "./terminal/output.ts";

export interface LoadOptions {
  /** Whether the last-resort model may stand in when the hub refuses the default one. */
  readonly allowFallback: boolean;
  /** For a server or a worker, which drives many threads, and whose log holds no text of a run. */
  readonly serving?: boolean;
  /** For work that asks no model or embedder, and so needs no key and fetches nothing. */
  readonly withoutModel?: boolean;
  /** What `openStore` gave for the same flags, if the caller needed it first. The caller closes it. */
  readonly store?: Store;
  /** A run, or the start of its id, that this agent is to carry on. An agent that cannot is refused. */
  readonly carryOn?: string;
  /** A thread that new runs will carry on, or start. */
  readonly threadId?: string;
  /** The calls of that run which are being given up, so that their tools need not exist. */
  readonly denied?: readonly string[];
  /** That run only gets words, so none of its tools need exist. */
  readonly steering?: boolean;
  /** The agent will be loaded again, so the caller closes the agent file's own memory. */
  readonly again?: boolean;
  /** The built-in agent reads AGENTS.md and skills. */
  readonly project?: boolean;
}

export interface LoadedAgent {
  readonly agent: Agent<unknown>;
  /** For each new run. It holds the built-in agent's setup, so that a resumed run has the same root and tools. */
  readonly context?: JsonObject;
  /** For each new run: `--user`, or the command line's one user if the agent or the thread needs a user. */
  readonly userId?: string;
  /** The run that `carryOn` named. */
  readonly run?: RunSummary;
  readonly limits?: Limits;
  close(): Promise<void>;
}

/** The agent file's agent or the built-in one, with the flags applied, its model ready and its store open. */
export async function loadAgent(
  flags: AgentFlags & Pick<OutputFlags, "quiet">,
  options: LoadOptions,
): Promise<LoadedAgent> {
  const opened: { close(): Promise<void> }[] = [];
  const close = async (): Promise<void> => {
    for (const each of opened.splice(0).reverse()) await each.close();
  };
  const closedLater = <Part extends (typeof opened)[number] | undefined>(part: Part): Part => {
    if (part) opened.push(part);
    return part;
  };
  try {
    const { carryOn, allowFallback, denied, withoutModel, threadId, serving } = options;
    const destinations = flags.quiet || withoutModel ? [] : destinationsFromFile();
    if (destinations.length > 0) notice(`From .env: ${destinations.join(", ")}`);
    const goesOn = (carryOn ?? threadId) !== undefined;
    const earlierStore =
      options.store ?? (goesOn ? closedLater(await openStore(flags, { create: !carryOn })) : undefined);
    const thread = earlierStore && threadId ? await readEarlierThread(earlierStore, threadId, flags) : undefined;
    const earlier = earlierStore && carryOn ? await readEarlierRun(earlierStore, carryOn, flags) : undefined;
    const { agent: base, setup } = await baseAgent(flags, options, earlier);
    const changes = await overrides(flags, base.options, earlier);
    const added = [...(await readOpenapi(flags.openapi)), ...(closedLater(await openMcp(flags.mcp))?.tools ?? [])];
    const used = modelsUsed(base, earlier ?? thread);
    const model = withoutModel ? {} : await chooseModel(flags, base, { allowFallback, used, serving });
    const prices = await readPrices(flags);
    const everywhere = (own: AgentOptions<unknown>): AgentOptions<unknown> => ({
      ...(flags.exchanges === false && { saveExchanges: false }),
      ...(prices && { prices: { ...own.prices, ...prices } }),
    });
    const context = setup && { ...setup, code: setup.code ?? hasCodeByDefault(model, options) };
    const listed = context?.code ? await withCode(base.options.tools) : base.options.tools;
    const ownTools = prices || flags.exchanges === false ? changingSubagents(listed, everywhere) : listed;
    const tools = added.length > 0 ? [...(ownTools ?? []), ...added] : ownTools;

    // Opened last, so that a command that is refused leaves no database behind.
    const store = earlierStore ?? closedLater(await openStore(flags, { create: true }));
    const remembers = flags.user !== undefined || earlier?.usedMemory;
    const memory =
      base.options.memory ??
      (remembers
        ? await openMemory(flags, {
            create: true,
            embedder: withoutModel ? undefined : await chooseEmbedder(flags, base),
          })
        : undefined);
    if (!(options.again && base.options.memory)) closedLater(memory);
    // A replay runs without a model, and its spans would tell of work that was never done.
    const telemetry = withoutModel ? undefined : closedLater(await openTelemetry(store, base.options.onEvent));
    const onEvent = telemetry?.onEvent ?? base.options.onEvent;
    const named = base.with({ ...changes, ...everywhere(base.options), ...model, tools, store, memory, onEvent });
    // A fork's model is journalled as an id, which finds its address only among models that are made already.
    const agent = earlier?.state?.overrides?.model && !withoutModel ? named.with({ model: named.models }) : named;
    if (earlier && !options.steering) await checkCanCarryOn(agent, earlier, flags, denied);
    if (!serving) {
      const stop = containToolErrors((stray) => void reportIfUnjournalled(store, stray));
      closedLater({ close: async () => stop() });
    }
    const userId = flags.user ?? thread?.userId ?? (usesMemory(agent.options) ? DEFAULT_USER : undefined);
    return { agent, context, userId, run: earlier?.summary, limits: earlier?.state?.limits, close };
  } catch (error) {
    await close().catch(() => {});
    throw error;
  }
}

/** While its run is under way, a tool's error is a warning in the journal and the trace. */
async function reportIfUnjournalled(store: Store, { runId, callId, tool, error }: StrayError): Promise<void> {
  if (!tool) return void reportError(error, `A hook or listener of ${runId} left an error behind`);
  const run = await store.getRun(runId).catch(() => undefined);
  if (run?.status !== "running") reportError(error, `${tool} (call ${callId} of ${runId}) left an error behind`);
}

async function baseAgent(
  flags: AgentFlags & Pick<OutputFlags, "quiet">,
  { project }: LoadOptions,
  earlier?: EarlierRun,
): Promise<{ agent: Agent<unknown>; setup?: Setup }> {
  const instructions = (await readInstructions(flags.instructions)) ?? earlier?.setup?.instructions;
  const instructed = (agent: Agent<unknown>): Agent<unknown> =>
    instructions === undefined ? agent : agent.with({ instructions });
  if (flags.agent !== undefined) {
    refuseBuiltInFlags(flags);
    return { agent: instructed(await importAgent(flags.agent)) };
  }
  const setup = setupOf(flags, { ...withoutUnset({ project }), ...earlier?.setup, ...withoutUnset({ instructions }) });
  return { agent: instructed(await builtInAgent(setup, flags)), setup };
}

/** Not on an embedded model, which is too small to write programs. Nor on a server, whose callers would get its memory and CPU. */
function hasCodeByDefault({ model }: ModelChoice, { serving, carryOn }: LoadOptions): boolean {
  const [first] = [model ?? []].flat();
  return (
    !serving && carryOn === undefined && first !== undefined && !isLocal(typeof first === "string" ? first : first.id)
  );
}

async function overrides(
  flags: AgentFlags,
  own: AgentOptions<unknown>,
  earlier?: EarlierRun,
): Promise<AgentOptions<unknown>> {
  const hosts = flags.allowHost?.map(checkedHost) ?? [];
  const output = flags.outputSchema === undefined ? undefined : await readOutputSchema(flags.outputSchema);
  return {
    protocol: flags.protocol ?? own.protocol ?? earlier?.config?.protocol,
    ...withoutUnset({ timeZone: flags.timeZone }),
    ...(flags.window && { window: { ...own.window, tokens: flags.window } }),
    limits: { ...own.limits, ...limitsOf(flags, own.limits) },
    ...(hosts.length > 0 && { allowHosts: [...(own.allowHosts ?? []), ...hosts] }),
    // The agent file's fallback fits only its own schema, so `--output-schema` drops it.
    ...(output ? { output, fallback: undefined } : { output: own.output ?? earlier?.config?.output?.schema }),
  };
}

function checkedHost(host: string): string {
  const [, wildcard = "", name = ""] = /^(\*\.)?([^/*@?#]+)$/.exec(host) ?? [];
  if (!URL.canParse(`http://${name}`)) {
    throw new UsageError(`--allow-host takes a host, such as example.com or *.example.com, not ${host}.`);
  }
  // Normalised as addresses are when they are compared: in punycode, and without a scheme's own port.
  return wildcard + new URL(`http://${name.replace(/:443$/, "")}`).host;
}
