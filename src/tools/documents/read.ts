import pLimit from "p-limit";
import { counted, excerpt, type Part } from "../../core/index.ts";
import { readHtml } from "../builtin/web/html.ts";
import { PlainText } from "../builtin/web/plain-text.ts";
import { parseApart } from "./isolate.ts";
import { type DocumentKind, ENCRYPTED, kindOf, refusal } from "./kind.ts";
import { findParser, PARSERS } from "./packages.ts";
import type { Parsed } from "./parsers.ts";
import type { Limits } from "./supervise.ts";

/** A page of a PDF, a sheet as CSV, or the whole of a Word file. */
export interface Section extends Parsed {
  readonly page?: number;
}

export interface Document {
  readonly kind: DocumentKind;
  /** Never empty. Sheets that hold nothing are left out. */
  readonly sections: readonly Section[];
}

export interface ReadOptions {
  readonly signal?: AbortSignal;
  readonly limits?: Partial<Limits>;
}

const LIMITS: Limits = { seconds: 60, memoryMb: 1000, chars: 30_000_000 };
const KEPT_DOCUMENTS = 4;

const inTurn = pLimit(2);
/** By the hash of the file, so that reading on in a document does not parse it again. */
const recent = new Map<string, Document>();

/** Throws a `UsageError` that says why, if the file is scanned, encrypted, damaged or too large. */
export async function readDocument(name: string, bytes: Buffer, options: ReadOptions = {}): Promise<Document> {
  const kind = kindOf(name, bytes);
  const hash = Buffer.from(await crypto.subtle.digest("SHA-256", bytes)).toString("hex");
  const document = recent.get(hash) ?? { kind, sections: await sectionsOf(name, kind, bytes, options) };
  recent.delete(hash);
  recent.set(hash, document);
  for (const old of [...recent.keys()].slice(0, -KEPT_DOCUMENTS)) recent.delete(old);
  return document;
}

async function sectionsOf(name: string, kind: DocumentKind, bytes: Buffer, options: ReadOptions): Promise<Section[]> {
  const { signal = new AbortController().signal } = options;
  const limits = { ...LIMITS, ...options.limits };
  const job = { kind, main: await findParser(PARSERS[kind]), bytes };
  const outcome = await inTurn(() => parseApart(job, limits, signal));
  if ("passed" in outcome) {
    const excess = {
      seconds: `Reading it takes over ${limits.seconds} s`,
      memoryMb: `Reading it takes over ${limits.memoryMb} MB of memory`,
      chars: `It holds over ${counted(limits.chars, "character")}`,
    };
    throw refusal(name, "too_large", `it is too large. ${excess[outcome.passed]}`);
  }
  if ("error" in outcome) {
    const said = excerpt(outcome.error.replace(/^\w+: |\.$/g, ""));
    if (outcome.error.startsWith("PasswordException")) throw refusal(name, "encrypted", ENCRYPTED);
    throw refusal(name, "damaged", `it is damaged (${said})`);
  }
  const { parsed } = outcome;
  const sections = kind === "word" ? [{ text: await textOfHtml(parsed[0]?.text ?? "", limits, signal) }] : parsed;
  const filled = sections.filter(({ text }) => text !== "");
  if (filled.length > 0) return kind === "pdf" ? sections.map(({ text }, at) => ({ text, page: at + 1 })) : filled;
  const hasPictures = bytes.includes(kind === "pdf" ? "/Image" : "/media/");
  if (!hasPictures) throw refusal(name, "empty_file", "it is empty");
  throw refusal(name, "scanned", "it is scanned, or only pictures, and has no text. It needs OCR");
}

async function textOfHtml(html: string, { chars }: Limits, signal: AbortSignal): Promise<string> {
  const text = new PlainText(new URL("about:blank"), chars);
  await readHtml(html, text, signal);
  return String(text);
}

/** Each page or sheet under a line that names it. */
export function textOf(sections: readonly Section[], pages: number = sections.length): string {
  const titled = ({ text, page, sheet }: Section): string => {
    if (page) return `[Page ${page} of ${pages}]\n${text || "(This page has no text. It is blank, or scanned.)"}\n`;
    return sheet === undefined ? text : `[Sheet ${JSON.stringify(sheet)}]\n${text}`;
  };
  return sections.map(titled).join("\n");
}

/** As the untrusted parts of a task. A sheet is a part of its own, because redaction knows a column by the first line. */
export function partsOf(name: string, { kind, sections }: Document): Part[] {
  const part = (text: string, source: string): Part => ({ type: "text", text, untrusted: true, source });
  if (kind !== "excel") return [part(textOf(sections), name)];
  return sections.map(({ text, sheet }) => part(text, `${name}, sheet ${sheet}`));
}
