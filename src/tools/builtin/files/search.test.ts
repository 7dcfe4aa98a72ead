import { expect, onTestFinished, test, vi } from "vitest";
import { call, filesIn, fileTool, folderOf } from "../call.test-kit.ts";
import { LineMatcher } from "./line-matcher.ts";

test("every match is counted and grouped, and pages keep their line numbers", async () => {
  const log = Array.from({ length: 30_000 }, (_, n) => `GET /${n} status=${[200, 500, 500, 404][n % 4]}\r\n`).join("");
  const use = filesIn(folderOf({ "logs/a b.log": log, "other.txt": "status=500" }));
  const request = { pattern: "status=(?P<code>[45]\\d\\d)$", glob: "*.log", group_by: "code", offset: 22_499 };
  expect(await use("search_files", request)).toBe(
    "22,500 matching lines in 1 of 1 file\nby value (2):\n  500: 15000\n  404: 7500\nlines:\nlogs/a b.log:30000: GET /29999 status=404",
  );
});

test("a huge line counts once, is quoted briefly, and has only its own two ends", async () => {
  const use = filesIn(folderOf({ a: `first\nS${"x ".repeat(900_000)}hit${" x".repeat(900_000)} hit E\nhit\n` }));
  const found = await use("search_files", { pattern: "hit" });
  expect(found).toMatch(/^2 matching.*\na:2: …[x ]+hit[x ]+…\na:3: hit\n/s);
  expect(found.length).toBeLessThan(700);
  expect(await use("search_files", { pattern: "^[x ]|[x ]$" })).toMatch(/^0 matching/);
  expect(await use("search_files", { pattern: "^S" })).toMatch(/^1 matching/);
});

test("a bad pattern or group is refused with its cause", async () => {
  const use = filesIn(folderOf({}));
  await expect(use("search_files", { pattern: "(" })).rejects.toThrow(/Unterminated group/);
  await expect(use("search_files", { pattern: "(a)", group_by: 2 })).rejects.toThrow(/no capture group/);
});

test("a pattern that never finishes is given up", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const matcher = new LineMatcher({ regex: /(a+)+$/g }, new AbortController().signal);
  onTestFinished(() => matcher.close().finally(vi.useRealTimers));
  const matching = matcher.match({ text: `${"a".repeat(99)}!`, continues: false, skip: 0, quote: 0 });
  vi.runAllTimers();
  await expect(matching).rejects.toThrow(/takes too long/);
});

test("a search can be cancelled in the middle of a match", async () => {
  const search = fileTool("search_files", { root: folderOf({ a: `${"a".repeat(99)}!` }) });
  await expect(call(search, { pattern: "(a+)+$" }, AbortSignal.timeout(200))).rejects.toThrow(/aborted/);
});

test("a glob that never finishes is given up", async () => {
  const use = filesIn(folderOf({ ["a".repeat(200)]: "" }));
  await expect(use("search_files", { pattern: "x", glob: `${"*a".repeat(20)}b` })).rejects.toThrow(/glob is too slow/);
});
