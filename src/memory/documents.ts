import { readFile, realpath, stat } from "node:fs/promises";
import { extname } from "node:path";
import { decodeFile } from "../core/decode.ts";
import { type Memory, messageOf, UsageError } from "../core/index.ts";
import { checkSize, isDocument } from "../tools/documents/kind.ts";
import { chunksOf } from "./chunks.ts";
import { sectionsOf } from "./markdown.ts";

const LARGEST_MEGABYTES = 5;
const MARKDOWN = [".md", ".markdown", ".mdx"];

export interface ImportedDocument {
  /** As it was given. */
  readonly file: string;
  readonly chunks: number;
}

export interface ImportProgress {
  readonly file: string;
  /** Chunks of all the files. */
  readonly done: number;
  readonly total: number;
}

export interface ImportOptions {
  /** The user wrote these files, or vouches for them. Otherwise they taint a thread that recalls them. */
  readonly trusted?: boolean;
  /** Such as "gbk" or "utf-16le". The default is UTF-8. */
  readonly encoding?: string;
  readonly onProgress?: (progress: ImportProgress) => void;
}

/**
 * Stores text, Markdown, PDF, Word and Excel files as memories, in place of whatever an earlier import of each left.
 * Every file is read first, so one that is refused leaves the memory as it was.
 */
export async function importDocuments(
  memory: Memory,
  userId: string,
  files: readonly string[],
  { trusted = false, encoding, onProgress }: ImportOptions = {},
): Promise<ImportedDocument[]> {
  const documents = new Map<string, { file: string; chunks: string[] }>();
  for (const file of files) {
    const chunks = await readDocument(file, encoding);
    documents.set(await realpath(file), { file, chunks });
  }
  const total = [...documents.values()].reduce((sum, { chunks }) => sum + chunks.length, 0);
  const imported: ImportedDocument[] = [];
  let before = 0;
  for (const [source, { file, chunks }] of documents) {
    const report = (done: number): void => onProgress?.({ file, done: before + done, total });
    await memory.add(
      userId,
      chunks.map((text) => ({ text, kind: "document", source, tainted: !trusted })),
      { replaceSource: source, onProgress: (done) => done < chunks.length && report(done) },
    );
    report(chunks.length);
    before += chunks.length;
    imported.push({ file, chunks: chunks.length });
  }
  return imported;
}

/** A file's chunks. Each begins with the Markdown headings that it stands under, or with its page or sheet. */
export async function readDocument(file: string, encoding = "utf-8"): Promise<string[]> {
  const bytes = await readBytes(file);
  if (isDocument(file, bytes)) return chunksOfDocument(file, bytes);
  checkLength(file, bytes.length);
  const advice = "If it is text, name its encoding, such as gbk or utf-16le; otherwise save it as text or Markdown.";
  const text = decodeFile(file, bytes, { encoding, advice })
    .split("\n")
    .map((line) => line.trimEnd())
    .join("\n")
    .replace(/\n{3,}/gu, "\n\n");
  if (!MARKDOWN.includes(extname(file).toLowerCase())) return chunksOf(text);
  return sectionsOf(text).flatMap(({ headings, body }) => {
    const place = headings.join(" > ");
    return chunksOf(body).map((chunk) => (place ? `${place}\n${chunk}` : chunk));
  });
}

async function chunksOfDocument(file: string, bytes: Buffer): Promise<string[]> {
  const { sections } = await (await import("../tools/documents/read.ts")).readDocument(file, bytes);
  checkLength(
    file,
    sections.reduce((sum, { text }) => sum + text.length, 0),
  );
  return sections.flatMap(({ text, page, sheet }) => {
    const place = page ? `Page ${page}\n` : sheet ? `Sheet ${sheet}\n` : "";
    return chunksOf(text).map((chunk) => place + chunk);
  });
}

function checkLength(file: string, length: number): void {
  if (length <= LARGEST_MEGABYTES * 2 ** 20) return;
  throw new UsageError(`The text of ${file} is larger than ${LARGEST_MEGABYTES} MB. Split it into smaller files.`);
}

async function readBytes(file: string): Promise<Buffer> {
  const unreadable = (cause: unknown): never => {
    throw new UsageError(`Cannot read ${file}: ${messageOf(cause)}`, "invalid", { cause });
  };
  const found = await stat(file).catch(unreadable);
  if (!found.isFile()) throw new UsageError(`${file} is not a file. To import a folder, name the files in it.`);
  checkSize(file, found.size);
  return readFile(file).catch(unreadable);
}
