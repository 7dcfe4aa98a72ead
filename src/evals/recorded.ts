import { findCall, type JsonObject, type Tool, ToolError } from "../core/index.ts";
import { changingSubagents } from "../runtime/agent-tree.ts";
import { isSubagent } from "../runtime/call/delegation.ts";
import { isHandoff } from "../runtime/handoff.ts";
import type { AgentOptions, Hooks } from "../runtime/options.ts";
import { toolResult } from "../tools/tool.ts";
import type { AnyCase, RecordedCall } from "./case.ts";
import { includesJson, quoted } from "./check-value.ts";

type Options = AgentOptions<unknown>;

/** One trial's recorded results. */
export class Recording {
  /** The calls that it had no result for. */
  readonly misses: string[] = [];
  readonly #calls: readonly RecordedCall[];
  readonly #live: readonly string[];
  readonly #used = new Set<RecordedCall>();
  readonly #standIns = new Set<string>();

  constructor({ recorded = [], live = [] }: AnyCase) {
    this.#calls = recorded;
    this.#live = live;
  }

  standsInFor(tool: string): boolean {
    return this.#standIns.has(tool);
  }

  /** The changes that leave an agent no tool of its own, at any depth, but those that are `live`. */
  changesTo({ tools, hooks }: Options): Options {
    return { tools: tools?.map((tool) => this.#replaced(tool)), hooks: hooks && this.#hooks(hooks) };
  }

  #replaced(tool: Tool): Tool {
    const { spec, validate, address, timeoutMs } = tool;
    if (isHandoff(tool))
      return Object.assign({ ...tool }, { target: { ...tool.target, ...this.changesTo(tool.target) } });
    // The case's next turn answers a question.
    if (spec.kind === "question") return tool;
    if (this.#live.includes(spec.name)) {
      const fallback = tool.fallback && this.#replaced(tool.fallback);
      if (!isSubagent(tool)) return { ...tool, fallback, uses: tool.uses?.map((each) => this.#replaced(each)) };
      const { agent } = tool;
      const inner = Object.assign(
        { ...tool },
        { agent: { options: { ...agent.options, ...this.changesTo(agent.options) }, origin: agent.origin } },
      );
      return changingSubagents([inner], () => ({}))?.[0] as Tool;
    }
    this.#standIns.add(spec.name);
    // Built up from nothing, so that a member that tools gain later cannot reach the real thing.
    return {
      ...{ validate, address, timeoutMs },
      spec: { ...spec, kind: undefined, uses: undefined, childWrites: undefined, approval: "never" },
      run: (_input, { callId, runtime }) => this.#answer(spec.name, findCall(runtime.thread.run, callId)?.input ?? {}),
    };
  }

  /** A recorded result has been through `afterTool` already. */
  #hooks({ afterTool, ...others }: Hooks): Hooks {
    return { ...others, afterTool: (call, run) => (this.standsInFor(call.tool) ? undefined : afterTool?.(call, run)) };
  }

  /** Of the entries that fit best, the first that is unused, or else the last again. */
  #answer(tool: string, input: JsonObject): unknown {
    const fitting = this.#calls.filter((each) => each.tool === tool && includesJson(input, each.input ?? {}));
    const sizeOf = (each: RecordedCall): number => Object.keys(each.input ?? {}).length;
    const most = fitting.reduce((size, each) => Math.max(size, sizeOf(each)), 0);
    const best = fitting.filter((each) => sizeOf(each) === most);
    const entry = best.find((each) => !this.#used.has(each)) ?? best.at(-1);
    if (!entry) {
      this.misses.push(`${tool} ${quoted(input)}`);
      throw new ToolError(`${tool} has no result for these arguments.`);
    }
    this.#used.add(entry);
    const { result = null, error, hint } = entry;
    if (error !== undefined) throw new ToolError(error, { hint });
    return toolResult(result, { hint });
  }
}
