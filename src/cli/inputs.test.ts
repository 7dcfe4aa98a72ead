import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { Agent, openaiCompatible } from "../index.ts";
import { memoryStore } from "../stores/memory.ts";
import { scriptedModel } from "../testing/index.ts";
import { configuredModel } from "./choose-model.ts";
import { scripted } from "./cli.test-kit.ts";
import { findRun } from "./database.ts";
import { loadAgent } from "./load-agent.ts";
import { readOutputSchema } from "./output-schema.ts";
import { readTask } from "./task.ts";

const folder = mkdtempSync(join(tmpdir(), "glassloop-inputs-"));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name: string, content: string | Buffer) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

test("attachments are untrusted, and read alike with a byte-order mark and CRLF", async () => {
  const [mail, photo] = [file("mail.txt", "\ufeff你好\r\nBye"), file("a.PNG", Buffer.from([1, 2, 3]))];
  expect(await readTask(["sum", "up"], { attach: [mail, photo] })).toEqual([
    { type: "text", text: "sum up" },
    { type: "text", text: "你好\nBye", untrusted: true, source: mail },
    { type: "image", url: "data:image/png;base64,AQID", untrusted: true, source: photo },
  ]);
});

test("text in another encoding is refused until that is named", async () => {
  const attach = [file("gbk.txt", Buffer.from("b1b1bea9", "hex"))];
  await expect(readTask(["x"], { attach })).rejects.toThrow("--encoding gb18030");
  expect((await readTask(["x"], { attach, encoding: "gb18030" }))[1]).toMatchObject({ text: "北京" });
  await expect(readTask(["x"], { attach: [file("wide.txt", Buffer.from("hi", "utf16le"))] })).rejects.toThrow(
    "not UTF-8",
  );
});

test("an attachment that is empty or past the limit is refused", async () => {
  await expect(readTask(["x"], { attach: [file("blank.txt", "\r\n")] })).rejects.toThrow("is empty");
  truncateSync(file("huge.txt", ""), 2 ** 30);
  await expect(readTask(["x"], { attach: [join(folder, "huge.txt")] })).rejects.toThrow("larger than 20 MB");
});

test("a sample answer is not taken for a schema", async () => {
  expect(await readOutputSchema(file("good.json", '\ufeff{"type":"object"}\r\n'))).toEqual({ type: "object" });
  for (const sample of ['{"city":"北京"}', '{"type":"invoice"}', "[]"]) {
    await expect(readOutputSchema(file("sample.json", sample))).rejects.toThrow("not a JSON Schema");
  }
});

test("an agent file's address and key do not follow --model to another provider", async () => {
  const modelSettings = { baseURL: "http://localhost/v1", apiKey: "own", temperature: 0 };
  const own = { model: "qwen3", modelSettings };
  expect((await configuredModel({ model: ["deepseek/deepseek-flash"] }, own)).modelSettings).toEqual({
    temperature: 0,
  });
  expect((await configuredModel({ model: ["llama3"] }, own)).modelSettings).toEqual(modelSettings);
});

test("--base-url moves a model that the agent file made, and other flags are not silently ignored", async () => {
  const model = openaiCompatible({ baseURL: "http://localhost/v1", model: "org/name" });
  expect((await configuredModel({ baseUrl: "http://localhost:2/v1" }, { model })).model).toEqual(["org/name"]);
  await expect(configuredModel({ thinking: "off" }, { model })).rejects.toThrow("--model NAME");
});

test("a run is named by a prefix that only it and its sub-agents have", async () => {
  const helper = new Agent({ name: "helper", model: scriptedModel(["ok"]) });
  const model = scriptedModel([{ tool: "helper", input: { task: "go" } }, "ok", "ok"]);
  const agent = new Agent({ model, tools: [helper.asTool()], store: memoryStore() });
  for (const runId of ["abc1", "abd2"]) await agent.run("x", { runId });
  expect((await findRun(agent.store, "abc")).runId).toBe("abc1");
  await expect(findRun(agent.store, "ab")).rejects.toThrow("2 runs start with ab");
  await expect(findRun(agent.store, "")).rejects.toThrow("empty");
});

test("a server of the built-in agent takes up only runs that were queued for its own folder", async () => {
  const db = join(folder, "runs.db");
  const served = async (root) => {
    const flags = { root, db, model: ["m"], baseUrl: "http://127.0.0.1:9/v1" };
    const { agent, close } = await loadAgent(flags, { allowFallback: false, serving: true });
    onTestFinished(close);
    return agent;
  };
  const [hr, again, shop] = [await served("src"), await served("src"), await served("docs")];
  const run = await hr.store.getRun((await hr.enqueue("Sum the payroll.")).runId);
  expect([await again.serves(run), await shop.serves(run)]).toEqual([true, false]);
});

test("a server that names no model leaves each thread with its own", async () => {
  const [hosted, own] = [await scripted([]), await scripted(["one", "two"])];
  vi.stubEnv("GLASSLOOP_MODEL", "openai/hosted").stubEnv("OPENAI_BASE_URL", hosted.baseURL);
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const flags of [{ model: ["private"], baseUrl: own.baseURL }, {}]) {
    const db = join(folder, "served.db");
    const { agent, close } = await loadAgent({ db, ...flags }, { allowFallback: false, serving: true });
    await agent.run("Sum the payroll.", { threadId: "t" }).finally(close);
  }
  expect([own.requests.length, hosted.requests.length]).toEqual([2, 0]);
});
