import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import type { RunResult } from "../core/index.ts";
import { resumeAdvice, shellCommand } from "./resume-command.ts";

test("a shell gives every word back as it was", () => {
  const words = [
    "plain",
    "",
    "a b",
    "it's",
    "$(id) `id` $HOME",
    "*.ts",
    "~",
    "a;b|c&d",
    "!1",
    "北京 的",
    "a\nb\x1b[2J",
    "#x",
  ];
  const command = shellCommand(["printf", "%s\\0", ...words]);
  expect(command).not.toMatch(/\p{Cc}/u);
  expect(execFileSync("bash", ["-c", command], { encoding: "utf8" }).split("\0").slice(0, -1)).toEqual(words);
});

test.each(["postgres://me:s3cret@db/x", "postgres://me:s3@cret@db/x", "postgres://db/x?password=s3cret&a=b"])(
  "the command does not repeat the password of %s",
  (db) => {
    const result = {
      runId: "r",
      status: "stopped",
      reason: { code: "loop" },
      pending: [],
      steps: [],
    } as unknown as RunResult;
    const advice = resumeAdvice(result, { db }).join("\n");
    expect(advice).not.toContain("cret");
    expect(advice).toContain("Put the password back");
    expect(resumeAdvice({ ...result, status: "completed" }, { db })).toEqual([]);
  },
);

test.each([
  ["tokens", 500, "--max-tokens 3200"],
  ["costUsd", 0.0001, "--max-cost 0.0025"],
  ["steps", 20, "--max-steps 40"],
])("the %s limit that is advised is above what the run has spent", (code, reached, advised) => {
  const usage = { inputTokens: 1500, outputTokens: 100, costUsd: 0.001234 };
  const result = {
    runId: "r",
    status: "stopped",
    reason: { code },
    pending: [],
    steps: [],
    usage,
  } as unknown as RunResult;
  const limits = { steps: 20, callsPerStep: 32, [code]: reached };
  expect(resumeAdvice(result, {}, limits).at(-1)).toMatch(new RegExp(`${advised}$`));
});
