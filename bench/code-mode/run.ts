// One job of dependent lookups, as plain calls and as one program: the requests that each takes, and their input tokens.
// Usage: npm run script -- bench/code-mode/run.ts [LOOKUPS]
import { Agent, openaiCompatible, type Tool, tool } from "glassloop";
import { type ChatRequest, type ScriptedReply, scriptedEndpoint } from "glassloop/testing";
import { codeTool } from "glassloop/tools";
import { countTokens } from "gpt-tokenizer";
import { z } from "zod";

const LOOKUPS = Number(process.argv[2] ?? 50);
const idOf = (index: number): string => `E${1000 + ((index * 37) % 9000)}`;
const staff = new Map(
  Array.from({ length: LOOKUPS }, (_, index) => {
    const manager = index + 1 < LOOKUPS ? idOf(index + 1) : null;
    return [idOf(index), { id: idOf(index), title: `Grade ${index + 1}`, office: "Chengdu", manager }];
  }),
);
const employee = tool({
  name: "get_employee",
  description: "One employee's record, with the id of their manager",
  input: z.object({ id: z.string() }),
  effect: "read",
  run: ({ id }) => staff.get(id),
});

/** The model is scripted, and goes only by what each request shows it. */
function oneByOne({ messages }: ChatRequest): ScriptedReply {
  const last = messages.at(-1);
  if (last?.role !== "tool") return { tool: "get_employee", input: { id: idOf(0) } };
  const [, id, manager] = /"id":"(\w+)".*"manager":(?:"(\w+)")?/.exec(String(last.content)) ?? [];
  return manager ? { tool: "get_employee", input: { id: manager } } : `${id}`;
}

function byProgram({ messages }: ChatRequest): ScriptedReply {
  const last = messages.at(-1);
  if (last?.role === "tool") return /E\d+/.exec(String(last.content))?.[0] ?? "";
  const code = `let one = await tools.get_employee({ id: "${idOf(0)}" });
while (one.manager) one = await tools.get_employee({ id: one.manager });
return one.id;`;
  return { tool: "run_code", input: { code } };
}

async function measure(tools: Tool[], reply: typeof oneByOne): Promise<{ requests: number; inputTokens: number }> {
  const endpoint = await scriptedEndpoint(reply);
  const model = openaiCompatible({ model: "scripted", baseURL: endpoint.baseURL });
  const agent = new Agent({ model, tools, limits: { steps: LOOKUPS + 2 } });
  const { output } = await agent.run(`Who is at the top of the chain of managers above ${idOf(0)}?`);
  await endpoint.close();
  if (output !== idOf(LOOKUPS - 1)) throw new Error(`The answer was ${output}.`);
  const sizes = endpoint.requests.map(({ messages, tools }) => countTokens(JSON.stringify({ messages, tools })));
  return { requests: sizes.length, inputTokens: sizes.reduce((sum, size) => sum + size, 0) };
}

const plain = await measure([employee], oneByOne);
const program = await measure([employee, codeTool({ tools: [employee] })], byProgram);
console.table({ plain, program });
console.log(`The program takes ${((100 * program.inputTokens) / plain.inputTokens).toFixed(1)}% of the input tokens.`);
