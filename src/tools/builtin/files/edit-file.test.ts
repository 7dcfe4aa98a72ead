import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Agent } from "../../../runtime/agent.ts";
import { scriptedModel } from "../../../testing/index.ts";
import { call, filesIn, fileTool, folderOf } from "../call.test-kit.ts";
import { fileTools } from "./file-tools.ts";
import { rewritten } from "./rewrite.ts";

const CODE = "function add(a, b) {\n  return a - b;\n}\n\nfunction half(a) {\n  return a / 2;\n}\n";
const edits = (...pairs) => pairs.map(([old, to, all]) => ({ old, new: to, ...(all && { all }) }));
const apply = (text, ...pairs) => rewritten(text, { path: "a", edits: edits(...pairs) }, () => []).text;
const approving = ({ pending }) => ({ decisions: { [pending[0].id]: { type: "approve" } } });

function agentOver(files, script) {
  const root = folderOf(files);
  const read = (name) => readFileSync(join(root, name), "utf8");
  return { root, read, agent: new Agent({ model: scriptedModel(script), tools: fileTools({ root }) }) };
}

test("several edits make one diff and one write, which keeps the file's line endings, mark and mode", async () => {
  const saved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const root = folderOf({ a: saved(CODE) });
  chmodSync(join(root, "a"), 0o750);
  const input = { path: "a", edits: edits(["{\n  return a / 2;", "{\n  // $&\n  return a >> 1;"], ["a - b", "a + b"]) };
  expect(await fileTool("edit_file", { root }).preview(input, {})).toMatch(
    /\n\+ {2}return a \+ b;\n.*\n\+ {2}return a >> 1;\n/s,
  );
  expect(await filesIn(root)("edit_file", input)).toContain("It replaces 2 passages.");
  const after = "function add(a, b) {\n  return a + b;\n}\n\nfunction half(a) {\n  // $&\n  return a >> 1;\n}\n";
  expect(readFileSync(join(root, "a"), "utf8")).toBe(saved(after));
  expect(statSync(join(root, "a")).mode & 0o777).toBe(0o750);
});

test.each([
  [
    [
      ["a - b", "x"],
      ["return a", "y"],
    ],
    "edit 2 is in a more than once: at line 2, 6.",
  ],
  [
    [
      ["a - b;\n}", "x"],
      ["return a -", "y"],
    ],
    "Edits 2 and 1 overlap, at line 2.",
  ],
  [
    [
      ["a - b", "x"],
      ["a - b", "y"],
    ],
    "overlap",
  ],
  [[["function half(x) {\n\treturn x / 2;", "y"]], "from line 5, is:\nfunction half(a) {\n  return a / 2;"],
  [[["nothing like it", "y"]], /is not in a\.$/],
])("edits that cannot all be made are refused with the cause, and none is (%#)", async (pairs, cause) => {
  const root = folderOf({ a: CODE });
  await expect(filesIn(root)("edit_file", { path: "a", edits: edits(...pairs) })).rejects.toThrow(cause);
  expect([readdirSync(root), readFileSync(join(root, "a"), "utf8")]).toEqual([["a"], CODE]);
});

test("edits are matched against the file as it was", () => {
  expect(apply("one two", ["one", "two"], ["two", "one"])).toBe("two one");
  expect(apply("a a a", ["a", "aa", true])).toBe("aa aa aa");
  expect(() => apply("aaa", ["aa", "b"])).toThrow("more than once");
  expect(() => apply("one", ["one", "two"], ["two", "three"])).toThrow(
    expect.objectContaining({ hint: expect.stringContaining("not as earlier edits leave it") }),
  );
});

test("an edit written with LF changes its own lines and no other byte, whatever endings the file has", () => {
  const endings = fc.array(fc.constantFrom("\n", "\r\n", "\r"), { minLength: 3, maxLength: 9 });
  const property = fc.property(endings, fc.nat(), (ends, pick) => {
    const at = pick % (ends.length - 1);
    const lines = ends.map((end, n) => `line${n}${end}`);
    const after = lines.toSpliced(at, 2, `x${ends[at]}y${ends[at + 1]}`);
    expect(apply(lines.join(""), [`line${at}\nline${at + 1}`, "x\ny"])).toBe(after.join(""));
  });
  fc.assert(property, { seed: 19 });
});

test("a named encoding is kept, and a character that it lacks is refused", async () => {
  const root = folderOf({ gbk: Buffer.from("b1b1bea90d0a", "hex"), wide: Buffer.from("\ufeff北京", "utf16le") });
  const edit = (path, encoding, ...pair) => filesIn(root)("edit_file", { path, encoding, edits: edits(pair) });
  await expect(edit("gbk", "gbk", "北", "😀")).rejects.toThrow('has no "😀"');
  await edit("gbk", "gbk", "北", "南");
  await edit("wide", "utf-16le", "北", "南");
  expect(readFileSync(join(root, "gbk"), "hex")).toBe("c4cfbea90d0a");
  expect(readFileSync(join(root, "wide"), "utf16le")).toBe("\ufeff南京");
});

test("a write that is stopped midway leaves the old file whole, and nothing beside it", async () => {
  const root = folderOf({ a: CODE });
  const { signal } = new AbortController();
  signal.throwIfAborted = () => {
    if (readdirSync(root).length > 1) throw new Error("stopped");
  };
  const editing = call(fileTool("edit_file", { root }), { path: "a", edits: edits(["a - b", "x"]) }, signal);
  await expect(editing).rejects.toThrow();
  expect([readdirSync(root), readFileSync(join(root, "a"), "utf8")]).toEqual([["a"], CODE]);
});

test("a file that changed after the preview is asked about again", async () => {
  const { root, read, agent } = agentOver({ a: CODE }, [
    { tool: "edit_file", input: { path: "a", edits: edits(["a - b", "a + b"]) } },
    "Done.",
  ]);
  const waiting = await agent.run("Go");
  writeFileSync(join(root, "a"), `${CODE}// mine\n`);
  const again = await agent.resume(waiting.runId, approving(waiting));
  expect([again.status, read("a")]).toEqual(["waiting", `${CODE}// mine\n`]);
  await agent.resume(again.runId, approving(again));
  expect(read("a")).toBe(`${CODE.replace("a - b", "a + b")}// mine\n`);
});

test("a rule approves an edit by where its path really leads", async () => {
  const script = ["src/a", "src/link"].map((path) => ({
    tool: "edit_file",
    input: { path, edits: edits(["x", "y"]) },
  }));
  const { root, read, agent } = agentOver({ "src/a": "x", b: "x" }, script);
  symlinkSync("../b", join(root, "src/link"));
  const { status } = await agent.run("Go", { autoApprove: ["edit_file:src/**"] });
  expect([status, read("src/a"), read("b")]).toEqual(["waiting", "y", "x"]);
});

test("a secret can be edited round by its placeholder, but not guessed, quoted or copied", async () => {
  const conf = 'DB_PASSWORD="k7#Vq!2x$Lm9&Zr4"\r\nport=80\r\n';
  const line = 'DB_PASSWORD="[REDACTED_PASSWORD_1]"\nport=8';
  const editing = (path, ...pairs) => ({ tool: "edit_file", input: { path, edits: edits(...pairs) } });
  const { read, agent } = agentOver({ conf, other: "x" }, [
    editing("conf", ['DB_PASSWORD="k7', ""], ["absent", ""]),
    editing("conf", ['DB_PASSWORD="zz', ""], ["absent", ""]),
    editing("other", ["x", line]),
    editing("conf", [`${line}0`, `${line}1`]),
    "Done.",
  ]);
  const { steps } = await agent.run("Go", { autoApprove: ["edit_file"] });
  const [right, wrong, copy] = steps.map(({ observations }) => observations[0]?.error);
  expect(right).toBe(wrong);
  expect(right).toContain('DB_PASSWORD="[REDACTED_PASSWORD_1]"');
  expect(copy).toContain("stands for a hidden value");
  expect([read("conf"), read("other")]).toEqual([conf.replace("80", "81"), "x"]);
});
