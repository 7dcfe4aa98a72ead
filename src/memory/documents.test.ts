import { truncateSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { chunksOf } from "./chunks.ts";
import { type ImportProgress, importDocuments, readDocument } from "./documents.ts";
import { toyEmbedder } from "./embedder.test-kit.ts";
import { scratchFile } from "./folder.test-kit.ts";
import { sqliteMemory } from "./sqlite.ts";

const NOTES = "# 旅行\n\n## Visa\nApply early.\n\n```sh\n# not a heading\n```\n\n## To do\n## 酒店\n靠近地铁。\n";

function fileWith(content: string | Buffer, name = "notes.md"): string {
  const file = scratchFile(name);
  writeFileSync(file, content);
  return file;
}

test("each chunk of Markdown says where it stands, however the file was saved", async () => {
  const chunks = ["旅行 > Visa\nApply early.\n\n```sh\n# not a heading\n```", "旅行\nTo do", "旅行 > 酒店\n靠近地铁。"];
  const saved = [NOTES, `\ufeff${NOTES.replaceAll("\n", "\r\n")}`, `\n\n${NOTES.replaceAll("\n\n", " \n\t\n\n")}\n\n`];
  for (const content of saved) expect(await readDocument(fileWith(content))).toEqual(chunks);
  expect(await readDocument(fileWith(Buffer.from(`\ufeff${NOTES}`, "utf16le")), "utf-16le")).toEqual(chunks);
});

test("a file in another encoding is refused until that is named", async () => {
  const file = fileWith(Buffer.from("b1b1bea9", "hex"), "gbk.txt");
  await expect(readDocument(file)).rejects.toThrow(/gbk\.txt: it is not UTF-8 text.*encoding/u);
  expect(await readDocument(file, "gbk")).toEqual(["北京"]);
  await expect(readDocument(file, "klingon")).rejects.toThrow("not an encoding");
});

test("a file that cannot be read is named, and no file of that import is stored", async () => {
  const memory = sqliteMemory(":memory:");
  const huge = fileWith("");
  truncateSync(huge, 6 * 2 ** 20);
  const refused = [
    [fileWith("a\0b"), "is not UTF-8 text"],
    [fileWith("%PDF-1.4"), "is damaged"],
    [huge, "larger than 5 MB"],
    [dirname(huge), "is not a file"],
    [`${huge}.gone`, "Cannot read"],
  ] as const;
  for (const [file, why] of refused) {
    await expect(importDocuments(memory, "ann", [fileWith(NOTES), file])).rejects.toThrow(why);
  }
  expect(await memory.list("ann")).toEqual([]);
});

test("importing again replaces a file's chunks, under any name for it, and is tainted unless vouched for", async () => {
  const memory = sqliteMemory(":memory:", { embedder: toyEmbedder() });
  const [file, other] = [fileWith(NOTES), fileWith("other")];
  const progress: ImportProgress[] = [];
  await importDocuments(memory, "ann", [file, other], { onProgress: (each) => progress.push(each) });
  expect(progress.at(-1)).toEqual({ file: other, done: 4, total: 4 });
  writeFileSync(file, "rewritten");
  await importDocuments(memory, "ann", [relative(".", file)], { trusted: true });
  expect((await memory.list("ann")).map(({ text, tainted }) => [text, tainted])).toEqual([
    ["rewritten", undefined],
    ["other", true],
  ]);
});

test("chunks are small and well-formed, and together hold the whole text", () => {
  const piece = fc.constantFrom("word ", "句子。", "\n", "\n\n", "End. ", "😀".repeat(301), "x".repeat(1201));
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 60, size: "max" }), (pieces) => {
      const chunks = chunksOf(pieces.join(""));
      expect(chunks.filter((chunk) => !chunk || Buffer.byteLength(chunk) > 1000 || !chunk.isWellFormed())).toEqual([]);
      expect(chunks.join("").replace(/\s/gu, "")).toBe(pieces.join("").replace(/\s/gu, ""));
    }),
    { seed: 1, numRuns: 50 },
  );
});
