import { CALL_TOOL, READ_RESULT_TOOL, SEARCH_TOOLS, type Tool, type ToolSpec } from "../core/index.ts";
import { searchTools } from "../tools/search/index.ts";
import { CROWDING_SHARE, estimateRequest } from "../window/index.ts";

/** The tools that the runtime adds to an agent's own. */
export const RUNTIME_TOOLS: readonly string[] = [
  READ_RESULT_TOOL,
  SEARCH_TOOLS,
  CALL_TOOL,
  "remember",
  "recall",
  "forget",
];

/** OpenAI takes no more, and other models choose badly among so many. */
const MOST_IN_VIEW = 128;
/** Searching for fewer would cost more than it saves, however small the window. */
const LEAST_WORTH_DEFERRING = { tools: 12, tokens: 2_000 };

/** `search_tools` and `call_tool`, if these tools could ever need them. They are hidden until `withDeferral` finds so. */
export function searchToolsFor(tools: readonly Tool[]): Tool[] {
  const specs = tools.map(({ spec }) => spec).filter(({ hidden }) => !hidden);
  const hasOwn = tools.some(({ spec }) => spec.name === SEARCH_TOOLS || spec.name === CALL_TOOL);
  if (!specs.some(({ deferred }) => deferred) && (hasOwn || !crowd(specs, 0))) return [];
  const loadTerms = async (): Promise<(text: string) => string[]> => (await import("../memory/terms.ts")).termsOf;
  return searchTools(specs, loadTerms).map((each) => ({ ...each, spec: { ...each.spec, hidden: true } }));
}

/** The specs as the journal holds them. A tool that describes others leaves out those that are deferred. */
export function specsOf(toolbox: ReadonlyMap<string, Tool>, budget: () => number): readonly ToolSpec[] {
  const specs = withDeferral(
    Array.from(toolbox.values(), ({ spec }) => spec),
    budget,
  );
  const deferred = new Set(specs.flatMap(({ name, deferred, hidden }) => (deferred && !hidden ? name : [])));
  return specs.map((spec) => {
    const describe = toolbox.get(spec.name)?.describe;
    return describe ? { ...spec, description: describe((name) => deferred.has(name)) } : spec;
  });
}

/**
 * The specs, with those deferred that would crowd a request of `budget` tokens. Tools from
 * MCP servers go first, so that an agent's own stay in view if they can.
 */
function withDeferral(specs: readonly ToolSpec[], budget: () => number): readonly ToolSpec[] {
  if (!specs.some(({ forDeferred }) => forDeferred)) return specs;
  let decided = specs;
  for (const goes of [(name: string): boolean => name.includes("__"), (): boolean => true]) {
    if (!crowd(decided, budget())) break;
    decided = decided.map((spec) => (mayDefer(spec) && goes(spec.name) ? { ...spec, deferred: true } : spec));
  }
  if (!decided.some(({ deferred, hidden }) => deferred && !hidden))
    return specs.filter(({ forDeferred }) => !forDeferred);
  return decided.map((spec) => (spec.forDeferred ? { ...spec, hidden: undefined } : spec));
}

/** Nothing would prompt the model to search for a handoff, a way to ask the user or its memory, so those stay in view. */
function mayDefer({ name, deferred, hidden, handsTo, kind }: ToolSpec): boolean {
  return deferred === undefined && !hidden && !handsTo && kind !== "question" && !RUNTIME_TOOLS.includes(name);
}

function crowd(specs: readonly ToolSpec[], budget: number): boolean {
  const tools = specs.filter(({ deferred, hidden }) => !deferred && !hidden);
  if (tools.length > MOST_IN_VIEW) return true;
  if (tools.length < LEAST_WORTH_DEFERRING.tools) return false;
  const tokens = estimateRequest({ instructions: "", messages: [], tools });
  return tokens > Math.max(LEAST_WORTH_DEFERRING.tokens, budget * CROWDING_SHARE);
}
