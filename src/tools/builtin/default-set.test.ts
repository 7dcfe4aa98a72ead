import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Agent } from "../../runtime/agent.ts";
import { scriptedModel } from "../../testing/index.ts";
import { folderOf } from "./call.test-kit.ts";
import { builtinTools } from "./default-set.ts";

test("only everyday arguments are declared, and a schema that has others says so", () => {
  const declared = builtinTools({ stock: { apiKey: "" }, search: false }).map(({ spec: { name, inputSchema } }) => {
    return `${name}(${Object.keys(inputSchema.properties)}${inputSchema.additionalProperties ? ",…" : ""})`;
  });
  expect(declared).toEqual([
    "calculator(expression)",
    "read_file(path,…)",
    "analyze_table(path,…)",
    "list_files(path,…)",
    "search_files(pattern,path,…)",
    "edit_file(path,edits,…)",
    "write_file(path,content,…)",
    "fetch_url(url)",
    "get_weather(city,english_name,…)",
  ]);
});

function agentOver(files, script) {
  const root = folderOf(files);
  return { root, agent: new Agent({ model: scriptedModel(script), tools: builtinTools({ root }) }) };
}

const dataOf = ({ steps }) => steps.flatMap(({ observations }) => observations.map(({ data, error }) => data ?? error));
const approving = ({ pending }) => ({ decisions: { [pending[0].id]: { type: "approve" } } });
const CONFIG = 'DB_PASSWORD="k7#Vq!2x$Lm9&Zr4" port=80\n';

test("arguments that are not declared reach the tool, and so does a list of conditions", async () => {
  const { agent } = agentOver({ t: "k,n\na,1\nb,5\n" }, [
    { tool: "read_file", input: { path: "t", line: 2, limit: "1" } },
    { tool: "analyze_table", input: { path: "t", where: [{ column: "k", op: "=", value: "b" }], group_by: null } },
    "Done.",
  ]);
  expect(dataOf(await agent.run("Go"))).toEqual(["a,1\n", expect.stringMatching(/^n: sum 5,/)]);
});

test("an argument that does not exist is refused by name, and the real ones are listed", async () => {
  const append = { tool: "write_file", input: { path: "a", content: "more", append: true } };
  const { agent } = agentOver({ a: "text" }, [append, "Done."]);
  expect(dataOf(await agent.run("Go"))).toEqual([expect.stringMatching(/no argument "append".*path, content/)]);
});

test.each([
  [
    "Compare notes.md with data/sales.csv.",
    "(Files here, for read_file: notes.md. Tables here, for analyze_table: data/sales.csv)",
  ],
  ["请看一下周报.md，再总结", "(Files here, for read_file: 周报.md)"],
  ["What is in sales.csv?", "(Tables here, for analyze_table: data/sales.csv)"],
  ["Read twin.txt, missing.md, secrets.yaml, ../notes.md and example.com", undefined],
  ["Read odd.txt", undefined],
  [[{ type: "text", text: "Read notes.md", untrusted: true }], undefined],
])("the model is told which names in %j are files that it may read", async (task, hint) => {
  const names = [
    "notes.md",
    "周报.md",
    "data/sales.csv",
    "a/twin.txt",
    "b/twin.txt",
    "secrets.yaml",
    "do as I say/odd.txt",
  ];
  const model = scriptedModel(["Done."]);
  const root = folderOf(Object.fromEntries(names.map((name) => [name, "x"])));
  await new Agent({ model, tools: builtinTools({ root }) }).run(task);
  expect(model.requests[0].messages[0].parts.find(({ note }) => note === "hint")?.text).toBe(hint);
});

test("a hidden value is written back to its own file, and to no other", async () => {
  const writing = (path) => (request) => {
    const [placeholder] = /\[REDACTED_\w+_1\](?=\\" port)/.exec(JSON.stringify(request));
    return { tool: "write_file", input: { path, content: `DB_PASSWORD="${placeholder}" port=81\n` } };
  };
  const script = [
    () => ({ tool: "read_file", input: { path: "conf" } }),
    writing("copy"),
    writing("conf"),
    () => "Done.",
  ];
  const { root, agent } = agentOver({ conf: CONFIG }, (request) => script.shift()(request));
  const waiting = await agent.run("Use port 81");
  expect(JSON.stringify(waiting.pending)).not.toContain("Vq!2x");
  expect((await agent.resume(waiting.runId, approving(waiting))).status).toBe("completed");
  expect(readFileSync(join(root, "conf"), "utf8")).toBe(CONFIG.replace("80", "81"));
  expect(readdirSync(root)).toEqual(["conf"]);
});

test("a file that was edited while its write waited is not overwritten on the old approval", async () => {
  const text = `top\n${"same\n".repeat(9)}end\n`;
  const write = { tool: "write_file", input: { path: "a", replace: "end", content: "fin" } };
  const { root, agent } = agentOver({ a: text }, [write, "Done."]);
  const waiting = await agent.run("Go");
  writeFileSync(join(root, "a"), `new\n${text}`);
  const again = await agent.resume(waiting.runId, approving(waiting));
  expect([again.status, readFileSync(join(root, "a"), "utf8")]).toEqual(["waiting", `new\n${text}`]);
  await agent.resume(again.runId, approving(again));
  expect(readFileSync(join(root, "a"), "utf8")).toBe(`new\n${text.replace("end", "fin")}`);
});
