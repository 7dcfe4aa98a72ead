// How much importing a text file writes, at two sizes, then unchanged, then with a line added. Linux only.
// Flags: --megabytes 3
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { sqliteMemory } from "glassloop/sqlite";
import { importDocuments } from "../../src/memory/documents.ts";

const LARGER = Number(parseArgs({ options: { megabytes: { type: "string", default: "3" } } }).values.megabytes);

const written = (): number => Number(/wchar: (\d+)/.exec(readFileSync("/proc/self/io", "utf8"))?.[1]) / 1e6;
/** From a vocabulary of 50,000, the common ones more often. */
const word = (): string => `w${Math.floor(50_000 ** Math.random()).toString(36)}x`;

console.log("| Text, MB | Import | Written, MB | CPU, s |\n| --- | --- | --- | --- |");
for (const megabytes of [LARGER / 10, LARGER]) {
  const folder = mkdtempSync(join(tmpdir(), "memory-import-"));
  const file = join(folder, "book.txt");
  let text = "";
  while (text.length < megabytes * 1e6) text += `${Array.from({ length: 60 }, word).join(" ")}.\n\n`;
  writeFileSync(file, text);
  for (const step of ["first", "unchanged", "changed"]) {
    if (step === "changed") appendFileSync(file, "One more line.");
    const memory = sqliteMemory(join(folder, "memory.db"));
    const [before, cpu] = [written(), process.cpuUsage()];
    await importDocuments(memory, "ann", [file]);
    await memory.close();
    const { user, system } = process.cpuUsage(cpu);
    console.log(
      `| ${megabytes} | ${step} | ${(written() - before).toFixed(1)} | ${((user + system) / 1e6).toFixed(1)} |`,
    );
  }
  rmSync(folder, { recursive: true });
}
