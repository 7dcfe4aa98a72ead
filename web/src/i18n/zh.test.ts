import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FINDINGS_ZH } from "./findings-zh.ts";
import { reportsZh } from "./reports-zh.ts";

function between(file: string, start: string): string {
  const source = readFileSync(new URL(`../../../src/${file}`, import.meta.url), "utf8");
  return source.slice(source.indexOf(start)).split("\n}\n", 1).join("");
}

test("every finding of a diagnosis has its Chinese words", () => {
  const codes = between("inspect/diagnosis/types.ts", "interface FindingFacts").match(/(?<=^ {2})\w+(?=:)/gm);
  for (const words of [FINDINGS_ZH, reportsZh.findings.codes]) expect(Object.keys(words).sort()).toEqual(codes?.sort());
});
