import { Agent, type AgentOptions, tool } from "glassloop";
import type { Attempt, MadeCall } from "../../src/evals/check-run.ts";
import { type Dict, parsePython } from "./python-json.ts";
import { type BfclRecord, jsonSchemaOf } from "./records.ts";
import { passes } from "./score.ts";

/** Scores the model's first reply as glassloop reads it. No tool runs, and the model gets no second chance. */
export async function ask(record: BfclRecord, options: AgentOptions): Promise<Attempt> {
  const said = (role: string): string =>
    record.messages
      .filter((each) => each.role === role)
      .map(({ content }) => content)
      .join("\n");
  const tools = record.functions.map(({ name, description, parameters }) =>
    tool({ name, description, input: jsonSchemaOf(parameters), effect: "write", run: () => null }),
  );
  const replied = new AbortController();
  let reply: { readonly answer: string; readonly calls: readonly MadeCall[] } | undefined;
  const agent = new Agent({
    ...options,
    tools,
    instructions: said("system") || undefined,
    // With a window the model would also be offered read_result, and redaction would change the task's values.
    window: false,
    redact: false,
    hooks: {
      afterModel({ text, calls }) {
        reply ??= { answer: text, calls: calls.map(({ tool, input }) => ({ tool, input })) };
        replied.abort();
      },
    },
  });
  const { status, reason, usage } = await agent.run(said("user"), { signal: replied.signal });
  if (!reply) return { status, reason, calls: [], usage };
  const calls = reply.calls.map(({ tool, input }) => ({
    name: tool,
    input: parsePython(JSON.stringify(input)) as Dict,
  }));
  return {
    status: "completed",
    ...reply,
    usage,
    faults: passes(record, calls) ? [] : ["the calls are not the accepted ones"],
  };
}
