import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, filesIn, fileTool, folderOf } from "../call.test-kit.ts";

test("following read_file's hints gives the whole file byte for byte, however long its lines", async () => {
  const text = `\ufeff${"a line 北京\r\n".repeat(20_000)}${"😀x".repeat(80_000)}\n\rold\r \t\r\n\n`;
  const read = fileTool("read_file", { root: folderOf({ a: text }) });
  let whole = "";
  for (let from = {}; from; ) {
    const { data, hint } = await call(read, { path: "a", ...from });
    expect(data.length <= 100_000 && data.isWellFormed()).toBe(true);
    from = hint && JSON.parse(`{${/"line": \d+(, "column": \d+)?/.exec(hint)[0]}}`);
    whole += data;
  }
  expect(whole).toBe(text);
  expect((await call(read, { path: "a", line: 2, limit: 5000 })).data).toBe("a line 北京\r\n".repeat(5000));
});

test("read_file reads a range, and says where the file ends", async () => {
  const use = filesIn(folderOf({ a: "1\n2\n3\n", empty: "" }));
  expect(await use("read_file", { path: "a", line: 2, limit: 1 })).toBe("2\n");
  expect(await use("read_file", { path: "a", line: "2", limit: null, encoding: "" })).toBe("2\n3\n");
  expect(await use("read_file", { path: "empty" })).toBe("");
  await expect(use("read_file", { path: "a", line: 4 })).rejects.toThrow("only 3 lines");
});

test("bytes that are not UTF-8 are refused until their encoding is named", async () => {
  const use = filesIn(
    folderOf({ gbk: Buffer.from("b1b1bea9", "hex"), euro: Buffer.from([0x80]), bin: Buffer.from([1, 0]) }),
  );
  await expect(use("read_file", { path: "gbk" })).rejects.toThrow(/not UTF-8/);
  await expect(use("read_file", { path: "bin" })).rejects.toThrow(/binary/);
  await expect(use("read_file", { path: "gbk", encoding: "klingon" })).rejects.toThrow(/not a known encoding/);
  expect(await use("read_file", { path: "gbk", encoding: "gb18030" })).toBe("北京");
  expect(await use("read_file", { path: "euro", encoding: "windows-1252" })).toBe("€");
  expect(await use("search_files", { pattern: "北京" })).toMatch(
    /binary or unreadable: bin\n.*not all valid UTF-8.*gbk/,
  );
  expect(await use("search_files", { pattern: "北京", path: "gbk", encoding: "gb18030" })).toContain("gbk:1: 北京");
});

test("list_files pages, and finds names at any depth", async () => {
  const names = Array.from({ length: 205 }, (_, n) => [`logs/${1000 + n}.log`, ""]);
  const list = fileTool("list_files", { root: folderOf({ ...Object.fromEntries(names), "a.md": "x" }) });
  expect((await call(list, {})).data).toBe("a.md (1 byte)\nlogs/");
  expect((await call(list, { glob: "*.log" })).hint).toContain('"offset": 200');
  expect((await call(list, { glob: "*.log", offset: 204 })).data).toBe("logs/1204.log (0 bytes)");
});

test("a preview is the diff, and writes nothing", async () => {
  const root = folderOf({ a: "one\ntwo\n" });
  const write = fileTool("write_file", { root });
  expect(await write.preview({ path: "a", content: "one\n2\n" }, {})).toMatch(
    /^Changes a \(version \w+\)\.\n--- a\n\+\+\+ a\n@@ -1,2 \+1,2 @@\n one\n-two\n\+2\n$/,
  );
  expect(await write.preview({ path: "new/b", content: "x\n".repeat(3000) }, {})).toContain("+x\n".repeat(2999));
  expect(readdirSync(root)).toEqual(["a"]);
  expect(readFileSync(join(root, "a"), "utf8")).toBe("one\ntwo\n");
});

test("replacing a passage keeps the rest: its secret, its line endings and its mode", async () => {
  const root = folderOf({ conf: "\ufeffkey=hunter2\r\nport=80\r\nhost=a\r\n" });
  chmodSync(join(root, "conf"), 0o660);
  await filesIn(root)("write_file", { path: "conf", replace: "port=80\nhost=a", content: "port=$&\nhost=b" });
  expect(readFileSync(join(root, "conf"), "utf8")).toBe("\ufeffkey=hunter2\r\nport=$&\r\nhost=b\r\n");
  expect(statSync(join(root, "conf")).mode & 0o777).toBe(0o660);
});

test("a write that cannot be done as asked changes nothing", async () => {
  const root = folderOf({ a: "x x", gbk: Buffer.from("b1b1bea9", "hex") });
  const write = (input) => filesIn(root)("write_file", { content: "y", ...input });
  await expect(write({ path: "a", replace: "x" })).rejects.toThrow(/more than once/);
  await expect(write({ path: "a", replace: "z" })).rejects.toThrow(/is not in a/);
  await expect(write({ path: "a/b" })).rejects.toThrow(/part of its path is a file/);
  await expect(write({ path: "gbk" })).rejects.toThrow(/not UTF-8/);
  expect(readdirSync(root)).toEqual(["a", "gbk"]);
  expect(readFileSync(join(root, "a"), "utf8")).toBe("x x");
  expect(await write({ path: "new/报告.md" })).toBe("Created new/报告.md (1 byte).");
  expect(readFileSync(join(root, "new/报告.md"), "utf8")).toBe("y");
});

test("a preview changes whenever the file does, outside its hunks too, and only then", async () => {
  const root = folderOf({});
  const write = fileTool("write_file", { root });
  const previewOver = (text, input) => {
    writeFileSync(join(root, "a"), text);
    return write.preview({ path: "a", ...input }, {});
  };
  const text = `top\n${"same\n".repeat(9)}end\n`;
  const edit = { replace: "end", content: "fin" };
  const shown = await previewOver(text, edit);
  expect(await previewOver(text, edit)).toBe(shown);
  for (const edited of [text.replace("top", "TOP"), text.replaceAll("\n", "\r\n")]) {
    expect(await previewOver(edited, edit)).not.toBe(shown);
  }
  const unchanged = { replace: "end", content: "end" };
  expect(await previewOver(text, unchanged)).not.toBe(await previewOver(`x${text}`, unchanged));
});

test("a preview names a file as people write it, and a name cannot forge a line", async () => {
  const write = fileTool("write_file", { root: folderOf({ "周报.md": "a\n" }) });
  expect(await write.preview({ path: "周报.md", content: "b\n" }, {})).toContain("--- 周报.md\n+++ 周报.md\n");
  expect(await write.preview({ path: "a\n+b", content: "" }, {})).toContain("+++ a\\u{a}+b\n");
});

test("of two writes that overlap, none is reported done and then lost", async () => {
  const root = folderOf({ a: "one two" });
  const edit = (replace) => filesIn(root)("write_file", { path: "a", replace, content: replace.toUpperCase() });
  const outcomes = await Promise.allSettled([edit("one"), edit("two")]);
  const expected = ["one", "two"].map((word, at) => (outcomes[at].status === "fulfilled" ? word.toUpperCase() : word));
  expect(readFileSync(join(root, "a"), "utf8")).toBe(expected.join(" "));
  expect(expected).not.toEqual(["one", "two"]);
});

test.each([
  ["a\r\nb\nc\r\n", { content: "a\r\nb\nC\r\n" }, "a\r\nb\nC\r\n"],
  ["a\r\nb\nc\r\nd\r\n", { replace: "b\nc", content: "B\nC" }, "a\r\nB\nC\r\nd\r\n"],
  ["a\r\nb\r\nc", { replace: "a\r\nb", content: "A\r\nB" }, "A\r\nB\r\nc"],
  ["a\r\nb\r\nc", { replace: "\nb\n", content: "\n" }, "a\r\nc"],
  ["\ufeffa\r\n", { content: "b\n" }, "\ufeffb\r\n"],
  ["\ufeffa\r\n", { content: "a\n", verbatim: true }, "a\n"],
])("a file keeps its line endings unless others are written (%#)", async (before, input, after) => {
  const root = folderOf({ a: before });
  await filesIn(root)("write_file", { path: "a", ...input });
  expect(readFileSync(join(root, "a"), "utf8")).toBe(after);
});

test.each([
  ["app/(shop)/[sku]/*.tsx", ["app/(shop)/[sku]/page.tsx"]],
  ["./app/(shop)/[sku]/*.[jt]sx", ["app/(shop)/[sku]/page.tsx"]],
  ["**/(shop)/**/page.{tsx,js}", ["app/(shop)/[sku]/page.tsx", "app/(shop)/s/page.tsx"]],
  ["**/[...slug]/*.@(js|ts)", ["app/[...slug]/a.ts"]],
  ["**/[[...all]].ts", ["app/[[...all]].ts"]],
  ["**/[a-z].ts", ["app/b.ts", "app/[...slug]/a.ts"]],
  ["app/*.ts", ["app/[[...all]].ts", "app/b.ts"]],
  ["[!b].ts", ["app/[...slug]/a.ts"]],
  ["*(1).txt", ["报告(1).txt"]],
  ["node_modules/x/*", ["node_modules/x/i.js"]],
])("the glob %s finds what it names, as a glob or as a path", async (glob, expected) => {
  const names =
    `app/(shop)/[sku]/page.tsx app/(shop)/s/page.tsx app/shop/k/page.tsx app/[...slug]/a.ts app/[[...all]].ts
    app/b.ts 报告(1).txt node_modules/x/i.js`.split(/\s+/);
  const use = filesIn(folderOf(Object.fromEntries(names.map((name) => [name, "x"]))));
  const listing = expected.map((name) => `${name} (1 byte)`).join("\n");
  for (const input of [{ glob }, { path: glob }]) {
    expect((await use("list_files", input)).replace(/\nnote: .*: node_modules\/$/, "")).toBe(listing);
  }
});

test("a glob may be absolute, but not lead out of the root", async () => {
  const top = folderOf({ "root/a/b.txt": "", "c.txt": "" });
  const use = filesIn(join(top, "root"));
  expect(await use("list_files", { glob: join(top, "root/*/*.txt") })).toBe("a/b.txt (0 bytes)");
  for (const glob of ["../*", join(top, "*")]) await expect(use("list_files", { glob })).rejects.toThrow(/outside/);
});
