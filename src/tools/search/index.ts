import {
  CALL_TOOL,
  findableTools,
  type JsonObject,
  SEARCH_TOOLS,
  type Tool,
  type ToolDefinition,
  ToolError,
} from "../../core/index.ts";
import { tool, toolResult } from "../tool.ts";
import { type TermsOf, ToolIndex } from "./tool-index.ts";

const SHOWN_WHOLE = 5;
const SHOWN_BY_NAME = 15;
const NO_PLAIN_WORD = /[_.-]|[a-z][A-Z]/;

/** `search_tools` over these tools, and `call_tool`. The index is built at the first search. */
export function searchTools(tools: readonly ToolDefinition[], loadTerms: () => Promise<TermsOf>): Tool[] {
  let index: ToolIndex | undefined;
  const search = tool({
    name: SEARCH_TOOLS,
    description: "Find more tools, and the input that each takes. Search before you say that something cannot be done.",
    input: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
    effect: "read",
    // It shows only what would otherwise be in every request. So it must never echo the query.
    trusted: true,
    async run({ query }, { runtime }) {
      const findable = new Map(findableTools(runtime.thread).map((spec) => [spec.name, spec]));
      const text = String(query).trim();
      const named = [...new Set(text.split(/[\s,，]+/))].map((name) => findable.get(name));
      const areNames = named.length <= SHOWN_BY_NAME && named.every((spec) => spec !== undefined);
      if (areNames && NO_PLAIN_WORD.test(text)) return named.map(definitionOf);
      // Awaited first, or each search of a step would find no index and build its own.
      const termsOf = await loadTerms();
      index ??= new ToolIndex(tools, termsOf);
      // A name such as "pay" is a word too, and other tools may match it.
      const found = [...new Set([text, ...index.search(text)])].flatMap((name) => findable.get(name) ?? []);
      if (found.length === 0)
        return toolResult([], { hint: "No tool has those words. Try others, or another language." });
      const next = found.slice(SHOWN_WHOLE, SHOWN_WHOLE + SHOWN_BY_NAME).map(({ name }) => name);
      const more = next.length > 0 ? ` Weaker matches, which a search by name shows: ${next.join(", ")}.` : "";
      return toolResult(found.slice(0, SHOWN_WHOLE).map(definitionOf), { hint: `Run one with ${CALL_TOOL}.${more}` });
    },
  });
  const call = tool({
    name: CALL_TOOL,
    description: `Run a tool that ${SEARCH_TOOLS} found.`,
    input: {
      type: "object",
      properties: {
        name: { type: "string" },
        input: { type: "object", additionalProperties: true, description: "Its arguments" },
      },
      required: ["name", "input"],
    },
    effect: "read",
    trusted: true,
    // A reply's reader turns this call into one to the tool that it names. It stays as it is only if there is none to name.
    run() {
      throw new ToolError(`${CALL_TOOL} has no tool to run in this step.`);
    },
  });
  return [search, call].map((each) => ({ ...each, spec: { ...each.spec, forDeferred: true } }));
}

function definitionOf({ name, description, inputSchema }: ToolDefinition): JsonObject {
  const { $schema: _schema, ...input } = inputSchema as JsonObject;
  return { name, description, input };
}
