import { type ClientTerms, isJsonObject, refuseUnknown, type Tool, UsageError } from "../core/index.ts";
import { outsideSchema } from "../tools/schema.ts";
import { tool } from "../tools/tool.ts";
import type { AgentOptions } from "./options.ts";

const MOST_TOOLS = 128;
const MOST_CHARS = 200_000;
const NAME = /^[\w-]{1,64}$/;

/** Refuses what would otherwise fail in the middle of the run. `own` are the tools that the thread may come to have. */
export function checkClient(terms: ClientTerms, options: AgentOptions<unknown>, own: readonly Tool[]): void {
  refuseUnknown(terms, { tools: 1, toolChoice: 1, outputSchema: 1, anonymous: 1 }, "`client`", "key");
  const { tools = [], toolChoice, outputSchema, anonymous = false } = terms;
  if (typeof anonymous !== "boolean") throw new UsageError("`client.anonymous` must be true or false.");
  if (!Array.isArray(tools) || tools.length > MOST_TOOLS || JSON.stringify(terms).length > MOST_CHARS) {
    throw new UsageError(`A client may send ${MOST_TOOLS} tools, and ${MOST_CHARS} characters of tools and schema.`);
  }
  for (const { name } of tools) {
    if (!NAME.test(name ?? ""))
      throw new UsageError("A client's tool needs a name of 1 to 64 letters, digits, _ or -.");
    if (own.some(({ spec }) => spec.name === name))
      throw new UsageError(`The name ${name} is taken. Rename that tool.`);
  }
  if (toolChoice !== undefined && !tools.some(({ name }) => toolChoice === "required" || name === toolChoice?.tool)) {
    throw new UsageError("The tool choice must be one of the client's own tools.");
  }
  if (outputSchema === undefined) return;
  if (!isJsonObject(outputSchema)) throw new UsageError("A client's output schema must be JSON Schema.");
  if (options.output) throw new UsageError("This agent has an output schema of its own, so a client cannot set one.");
}

/** The agent's options for one client's run. Its tools have no `run`, so their calls wait for the run's user. */
export function optionsForClient(
  { tools, outputSchema }: ClientTerms,
  own: AgentOptions<unknown>,
): AgentOptions<unknown> {
  const theirs = (tools ?? []).map(({ name, description, inputSchema }) =>
    tool({ name, description, input: outsideSchema(inputSchema), effect: "read", approver: "user", deferred: false }),
  );
  return { tools: [...(own.tools ?? []), ...theirs], ...(outputSchema && { output: outputSchema }) };
}
