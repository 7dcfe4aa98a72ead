import { ToolError, UsageError } from "../../core/index.ts";

export type DocumentKind = "pdf" | "word" | "excel";

/** How much of a file's start `isDocument` needs. */
export const HEAD_BYTES = 1024;
export const LARGEST_DOCUMENT_BYTES = 50 * 2 ** 20;
const LARGEST_UNPACKED_MB = 200;
const ZIP = "PK\x03\x04";
/** The container of .doc and .xls, and of any Office file that has a password. */
const COMPOUND = "\xd0\xcf\x11\xe0";
const DOCUMENT_NAME = /\.(pdf|doc[xm]?|xls[xm]?)$/i;

/** By its first bytes, since many a download named .xls is plain text. */
export function isDocument(name: string, bytes: Buffer): boolean {
  const head = bytes.toString("latin1", 0, HEAD_BYTES);
  return (
    isPdf(name, head) ||
    head.startsWith(ZIP) ||
    head.startsWith(COMPOUND) ||
    (DOCUMENT_NAME.test(name) && /\0/.test(head) && !/^(\xff\xfe|\xfe\xff)/.test(head))
  );
}

function isPdf(name: string, head: string): boolean {
  return head.startsWith("%PDF-") || (/\.pdf$/i.test(name) && head.includes("%PDF-"));
}

type Problem = "too_large" | "encrypted" | "old_format" | "damaged" | "file_type" | "scanned" | "empty_file";

export function refusal(name: string, problem: Problem, why: string): UsageError {
  return new UsageError(`Cannot read ${name}: ${why}.`, "invalid", { facts: { problem, name } });
}

/** For a tool, where any other error would be taken for an outage and tried again. */
export function asToolError(error: unknown): never {
  throw error instanceof UsageError ? new ToolError(error.message) : error;
}

export const ENCRYPTED = "it is encrypted. Save a copy with no password";

export function checkSize(name: string, bytes: number): void {
  if (bytes <= LARGEST_DOCUMENT_BYTES) return;
  throw refusal(
    name,
    "too_large",
    `it is too large. The limit for a document is ${LARGEST_DOCUMENT_BYTES / 2 ** 20} MB`,
  );
}

/** Refuses what can be refused before a parser is loaded. */
export function kindOf(name: string, bytes: Buffer): DocumentKind {
  checkSize(name, bytes.length);
  const head = bytes.toString("latin1", 0, HEAD_BYTES);
  if (isPdf(name, head)) return "pdf";
  if (head.startsWith(COMPOUND)) {
    if (bytes.includes("EncryptedPackage", 0, "utf16le")) throw refusal(name, "encrypted", ENCRYPTED);
    throw refusal(name, "old_format", "it is in an old Office format. Save it as .docx or .xlsx");
  }
  const members = head.startsWith(ZIP) ? membersOf(bytes) : undefined;
  if (!members) throw refusal(name, "damaged", "it is damaged, or was cut short");
  const kind = members.has("xl/workbook.xml") ? "excel" : [...members.keys()].some(isWordBody) ? "word" : undefined;
  if (!kind) throw refusal(name, "file_type", "it is a zip archive, and not a Word or Excel file");
  // A member that understates its size meets the parser's memory limit instead.
  if ([...members.values()].reduce((sum, size) => sum + size, 0) > LARGEST_UNPACKED_MB * 2 ** 20) {
    throw refusal(name, "too_large", `it is too large. It unpacks to over ${LARGEST_UNPACKED_MB} MB`);
  }
  return kind;
}

function isWordBody(member: string): boolean {
  return /^word\/document\d*\.xml$/.test(member);
}

/** The unpacked size of each member of a zip file, from its directory. Undefined if that is missing. */
function membersOf(zip: Buffer): Map<string, number> | undefined {
  const end = zip.lastIndexOf("PK\x05\x06", -22, "latin1");
  if (end < 0) return undefined;
  const members = new Map<string, number>();
  const [count, stated] = [zip.readUInt16LE(end + 10), zip.readUInt32LE(end + 16)];
  // Some writers use the 64-bit form for every file, which leaves these fields full.
  const FULL = 0xffffffff;
  const end64 = stated === FULL ? zip.lastIndexOf("PK\x06\x06", end - 56, "latin1") : -1;
  let at = end64 < 0 ? stated : zip.readUInt32LE(end64 + 48);
  for (let read = 0; read < count && at + 46 <= end && zip.toString("latin1", at, at + 4) === "PK\x01\x02"; read++) {
    const [size, nameEnd] = [zip.readUInt32LE(at + 24), at + 46 + zip.readUInt16LE(at + 28)];
    members.set(zip.toString("utf8", at + 46, nameEnd), size === FULL ? 0 : size);
    at = nameEnd + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32);
  }
  return members.size > 0 ? members : undefined;
}
