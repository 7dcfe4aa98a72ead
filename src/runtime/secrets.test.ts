import { afterEach, expect, test, vi } from "vitest";
import { Agent } from "../index.ts";
import { scriptedModel } from "../testing/index.ts";
import { call, lastSeen, scripted, spy } from "./agent.test-kit.ts";

const ID = "11010519491231002X";
const reading = (text) => spy("read", "read", { run: () => text });
const fenceIn = (request) => /^<(untrusted-\w+)>\n(.*)\n<\/\1>$/s.exec(request.messages.at(-1).parts[0].text);
afterEach(() => vi.unstubAllEnvs());

test("a file that a model reads and writes back is the same file", async () => {
  const file = [
    "function useStore<S>(s: S)\r\n  Action: string;",
    'const END = "<|im_end|>"; // or <␛|im_end|>, and [REDACTED_PASSWORD_1] in the docs',
    "Observation: token = base64.b64encode(raw)",
    'url: postgres://postgres:postgres@db/app\nimage: postgres:16\nDB_PASSWORD="k7#Vq!2x$Lm9&Zr4"',
  ].join("\n");
  const write = spy("write", "write", { approval: "never", restoreRedacted: (value) => file.includes(value) });
  const script = [call("read"), (request) => call("write", fenceIn(request)[2]), "Done."];
  const { agent, model } = scripted(script, { tools: [reading(file), write] });
  await agent.run("Copy it");
  expect(write.inputs).toEqual([file]);
  expect(JSON.stringify(model.requests)).not.toMatch(/k7#|<\|im_end|:postgres@/);
});

test("a write that may not have a value is refused", async () => {
  const write = spy("write", "write", { approval: "never", restoreRedacted: () => false });
  const script = [call("read"), call("write", "[REDACTED_ID_NUMBER_1]"), "Done."];
  const { agent, model } = scripted(script, { tools: [reading(ID), write] });
  await agent.run("Copy it");
  expect(write.inputs).toEqual([]);
  expect(lastSeen(model).at(-1)).toContain("stands for a hidden value");
});

test("a thread keeps its marker, a thread of the same name elsewhere has another, and their instructions agree", async () => {
  const start = async () => {
    const { agent, model } = scripted([call("read"), "One.", call("read"), "Two."], { tools: [reading("hi")] });
    await agent.run("First", { threadId: "t", runId: "r" });
    await agent.run("Second", { threadId: "t" });
    return model.requests;
  };
  const [here, there] = [await start(), await start()];
  expect(fenceIn(here[3])[1]).toBe(fenceIn(here[1])[1]);
  expect(fenceIn(there[1])[1]).not.toBe(fenceIn(here[1])[1]);
  expect(there[1].instructions).toBe(here[1].instructions);
});

test("an encrypted value is masked for the approver, and reaches the tool only with the right key", async () => {
  const KEY = "a key of some thirty characters";
  vi.stubEnv("GLASSLOOP_SECRETS_KEY", KEY);
  const book = spy("book", "write", { restoreRedacted: true });
  const script = [call("read"), call("book", "[REDACTED_ID_NUMBER_1]"), "Done."];
  const { agent } = scripted(script, { tools: [reading(ID), book] });
  const { runId, threadId, pending } = await agent.run("Book it");
  expect(pending[0].masked).toEqual({ "[REDACTED_ID_NUMBER_1]": "110105****002X" });
  const claim = await agent.store.claim(threadId);
  expect(JSON.stringify([await claim.readSecrets(), claim.events])).not.toContain(ID);
  await claim.release();

  const approve = () => agent.resume(runId, { decisions: { [pending[0].id]: { type: "approve" } } });
  vi.stubEnv("GLASSLOOP_SECRETS_KEY", "");
  await expect(approve()).rejects.toThrow("Set GLASSLOOP_SECRETS_KEY");
  vi.stubEnv("GLASSLOOP_SECRETS_KEY", KEY);
  await approve();
  expect(book.inputs).toEqual([ID]);
});

test("a provider's key is in no stream, though it comes in pieces", async () => {
  const key = "sk-0123456789abcdefghij";
  const model = { ...scriptedModel([{ reasoning: `I saw ${key}`, text: `It is ${key}, sk` }]), secrets: () => [key] };
  const seen = { "text.streamed": "", "reasoning.streamed": "" };
  const onEvent = (event) => {
    if (event.type in seen) seen[event.type] += event.text;
  };
  await new Agent({ model }).run("Say it", { onEvent });
  expect(Object.values(seen)).toEqual(["It is [REDACTED_PROVIDER_KEY], sk", "I saw [REDACTED_PROVIDER_KEY]"]);
});
