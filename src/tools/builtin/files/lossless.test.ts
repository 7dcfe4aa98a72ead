import { appendFileSync, readFileSync, realpathSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Agent } from "../../../runtime/agent.ts";
import { createRedactor } from "../../../safety/index.ts";
import { scriptedModel } from "../../../testing/index.ts";
import { tool } from "../../tool.ts";
import { folderOf } from "../call.test-kit.ts";
import { fileTools } from "./file-tools.ts";
import { rewritten } from "./rewrite.ts";
import { noteSeen } from "./seen.ts";

const KEY = "sk-proj-Zx81kQw7Lm3Np5Rt9Vb2Yc4Hd6Jf0Ga1";
const PEM = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----";
const { locate } = createRedactor(undefined, []);
const crlf = (text) => text.replaceAll("\n", "\r\n");
const write = (before, content, more) => rewritten(before, { path: "a", content, ...more }, locate).text;
const reading = (path) => ({ tool: "read_file", input: { path } });
const writing = (path, content, more) => ({ tool: "write_file", input: { path, content, ...more } });
const editing = (path, old, to) => ({ tool: "edit_file", input: { path, edits: [{ old, new: to }] } });

/** Each call of the result is one run of the same thread, and gives its errors. */
function threadOver(files, more = []) {
  const root = folderOf(files);
  let script = [];
  const agent = new Agent({
    model: scriptedModel(() => script.shift() ?? "Done."),
    tools: [...fileTools({ root }), ...more],
  });
  const run = async (...calls) => {
    script = calls;
    const { steps } = await agent.run("Go", { threadId: "t", autoApprove: ["write_file", "edit_file"] });
    return steps.flatMap(({ observations }) => observations.flatMap(({ error }) => error ?? []));
  };
  return { root, run, read: (name) => readFileSync(join(root, name), "utf8") };
}

test("a whole file is not written over a change that the thread has not read, even after an edit", async () => {
  const { root, run, read } = threadOver({ a: "one\n" });
  expect(await run(reading("a"), editing("a", "one", "two"), writing("a", "three\n"), writing("a", "four\n"))).toEqual(
    [],
  );
  appendFileSync(join(root, "a"), "mine\n");
  const refusal = expect.stringContaining("has changed since");
  expect(await run(writing("a", "x"), editing("a", "four", "five"), writing("a", "x"))).toEqual([refusal, refusal]);
  expect(read("a")).toBe("five\nmine\n");
  await run(reading("a"));
  utimesSync(join(root, "a"), 1, Date.now() / 1000 + 60);
  expect(await run(writing("a", "x"))).toEqual([]);
});

test("a process that did not see the read goes by the journal's times", async () => {
  const { root, run } = threadOver({ a: "one\n", b: "one\n" }, [
    tool({
      name: "forget",
      description: "Stands for a restart.",
      input: { type: "object" },
      effect: "read",
      run: (_, context) =>
        ["a", "b"].map((name) => noteSeen(context, { real: realpathSync(join(root, name)) }) ?? name),
    }),
  ]);
  await run(reading("./a"), reading("b"), { tool: "forget", input: {} });
  utimesSync(join(root, "a"), 1, Date.now() / 1000 + 60);
  expect(await run(writing("a", "x"), writing("b", "x"))).toEqual([expect.stringContaining("a was not written")]);
});

test.each(["[REDACTED_apiKey_1]", "[redacted_api_key_1]", "REDACTED_API_KEY_1", "[REDACTED_API_KEY]"])(
  "%s does not take the place of a hidden value",
  (altered) => {
    expect(() => write(`a ${KEY} ${KEY}`, `b ${KEY} ${altered}`)).toThrow("a hidden value lost");
    expect(write(`a ${KEY}`, `${KEY} ${altered}`)).toBe(`${KEY} ${altered}`);
    expect(write(`${altered} ${KEY}`, `${altered} [REDACTED]`)).toBe(`${altered} [REDACTED]`);
  },
);

test("a value that is known only from another file is not lost either", async () => {
  const { run } = threadOver({ conf: 'DB_PASSWORD="k7#Vq!2x$Lm9"', a: "use k7#Vq!2x$Lm9" });
  const errors = await run(reading("conf"), reading("a"), writing("a", "use [REDACTED_secret_1]"));
  expect(errors).toEqual([expect.stringContaining("a hidden value lost")]);
});

test("text that looks like a placeholder stays text, and is not confused with the value", async () => {
  const note = "For postgres, logs show [REDACTED_PASSWORD_1].";
  const both = "password: postgres\n# shown as [REDACTED_PASSWORD_1]\n";
  const { run, read } = threadOver({ "db.yml": "password: postgres\n", note, both });
  const errors = await run(
    reading("db.yml"),
    writing("note", `${note}!`),
    writing("both", both.replace("postgres", "[REDACTED_PASSWORD_1]")),
    writing("new", "[REDACTED_EMAIL_1]"),
    writing("new", "[REDACTED_PASSWORD_1]", { verbatim: true }),
    writing("new", "[REDACTED_EMAIL_1]", { verbatim: true }),
  );
  expect(errors).toEqual(
    ["stands for a hidden value", 'pass "verbatim": true', "stands for a hidden value"].map((it) =>
      expect.stringContaining(it),
    ),
  );
  expect(["note", "both", "new"].map(read)).toEqual([`${note}!`, both, "[REDACTED_EMAIL_1]"]);
});

test("the escape sign is written only where it is meant", () => {
  expect(() => write("<think>", "<␛reasoning>")).toThrow("has the sign");
  expect([write("", "␛", { verbatim: true }), write("␛", "␛␛")]).toEqual(["␛", "␛␛"]);
});

test("an edit of every match says that it leaves hidden values, whether or not one matched", () => {
  const remark = (text) => rewritten(text, { path: "a", edits: [{ old: "Qw7", new: "", all: true }] }, locate).remark;
  expect(remark(`Qw7 ${KEY}`)).toContain("hidden values");
  expect(remark(`Qw7 ${KEY.replace("Qw7", "Rr8")}`)).toBe(remark(`Qw7 ${KEY}`));
  expect(remark("Qw7")).not.toContain("hidden");
});

test("a restored key takes the line endings of the text around it", () => {
  const before = crlf(`a\n${PEM}\nb\n`);
  expect(write(before, `A\n${crlf(PEM)}\nb\n`)).toBe(crlf(`A\n${PEM}\nb\n`));
  expect(write(before, `A\n${crlf(PEM)}\nb\n`, { verbatim: true })).toBe(`A\n${PEM}\nb\n`);
});

test("where line endings are mixed, each line keeps its own", () => {
  const before = "a\nb\nc\r\nd\r\ne\r\nf\n";
  expect(write(before, "new\na\nB\nc\nD\nmore\ne\nf\n")).toBe("new\na\nB\nc\r\nD\r\nmore\r\ne\r\nf\n");
  expect(write(before, "b\nc\nD\ne", { replace: "b\nc\nd\ne" })).toBe(before.replace("d", "D"));
});
