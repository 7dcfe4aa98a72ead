import { chmodSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, filesIn, fileTool, folderOf } from "../call.test-kit.ts";

test("following read_file's hints gives the whole file, however long its lines", async () => {
  const text = `${"a line 北京\n".repeat(9000)}${"😀x".repeat(20_000)}\n\nlast`;
  const read = fileTool("read_file", { root: folderOf({ a: `\ufeff${text.replaceAll("\n", "\r\n")}` }) });
  let whole = "";
  for (let from = {}; from; ) {
    const { data, hint } = await call(read, { path: "a", ...from });
    expect(data.length <= 16_000 && data.isWellFormed()).toBe(true);
    from = hint && JSON.parse(`{${/"line".*\d/.exec(hint)[0]}}`);
    whole += from && !from.column ? `${data}\n` : data;
  }
  expect(whole).toBe(text);
});

test("read_file reads a range, and says where the file ends", async () => {
  const use = filesIn(folderOf({ a: "1\n2\n3\n", empty: "" }));
  expect(await use("read_file", { path: "a", line: 2, limit: 1 })).toBe("2");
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
  expect(await write.preview({ path: "a", content: "one\n2\n" }, {})).toBe(
    "--- a\n+++ a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n",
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
  expect(fileTool("write_file", { root }).restoreRedacted).toBeFalsy();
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
