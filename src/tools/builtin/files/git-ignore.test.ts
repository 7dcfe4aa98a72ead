import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn, folderOf, programIn } from "../call.test-kit.ts";

const NAMES = `a.txt debug.log keep.log dist/b.txt dist/deep/c.log logs/d.log src/e.txt src/dist src/gen/f.txt src/g.log
  top/h.txt src/top/i.txt 缓存/j.txt local/k.txt`.split(/\s+/);
const FILES = {
  ...Object.fromEntries(NAMES.map((name) => [name, "hit"])),
  ".gitignore": "\ufeffdist/\r\n*.log\r\n!keep.log\r\n/top\r\n# a.txt\r\n缓存\r\n",
  "src/.gitignore": "gen\n!g.log\n",
  ".git/info/exclude": "local\n",
};
const found = async (root, input) =>
  [...(await filesIn(root)("search_files", { pattern: "^hit", ...input })).matchAll(/^(.+):1: hit/gm)]
    .map(([, name]) => name)
    .sort();

test("a search skips just what git does, from a folder inside the repository too", async () => {
  const root = folderOf(FILES);
  const git = (...words) =>
    execFileSync("git", words, { cwd: root, encoding: "utf8", env: { PATH: process.env.PATH } });
  git("init", "-q");
  const byGit = git("ls-files", "-oz", "--exclude-standard")
    .split("\0")
    .filter((name) => NAMES.includes(name));
  expect(byGit).toHaveLength(6);
  expect(await found(root, {})).toEqual(byGit);
  expect(await found(join(root, "src"), {})).toEqual(["dist", "e.txt", "g.log", "top/i.txt"]);
});

test("what was skipped is said, and is read once it is named", async () => {
  const root = folderOf({ ...FILES, "node_modules/m/n.txt": "hit" });
  const use = filesIn(root);
  expect(await use("list_files", { path: "*.log" })).toMatch(
    /^keep.log.*\nsrc\/g.log.*\nnote: skipped as ignored by git.*: debug.log, dist\//,
  );
  expect(await use("list_files", {})).toMatch(/debug.log.*dist\//s);
  expect(await found(root, { path: "dist" })).toEqual(["dist/b.txt", "dist/deep/c.log"]);
  expect(await found(root, { path: "logs/*.log" })).toEqual(["logs/d.log"]);
  expect(await found(root, { path: "debug.log" })).toEqual(["debug.log"]);
  expect(await found(root, { ignored: true })).toEqual([...NAMES, "node_modules/m/n.txt"].sort());
  const { hint } = await programIn(root, `return (await tools.list_files({ path: "**" })).length`);
  expect(hint).toContain("8 paths: skipped as ignored by git");
});
