import { createWriteStream, fchmodSync, fstatSync } from "node:fs";
import { rename, rm, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { counted, foldAll, isStoreError, type Memory, messageOf, type Store, UsageError } from "../../core/index.ts";
import { readHistory } from "../../inspect/history.ts";
import { Eraser } from "../../inspect/transfer/erasing.ts";
import { exampleOf } from "../../inspect/transfer/example.ts";
import { type ExportOptions, exportAll, exportRun } from "../../inspect/transfer/export.ts";
import { importJournal } from "../../inspect/transfer/import.ts";
import { type MessageFormat, messagesOf } from "../../inspect/transfer/messages.ts";
import { turnsOf } from "../../inspect/transfer/thread-turns.ts";
import { createRedactor } from "../../safety/index.ts";
import { importAgent } from "../agent-file.ts";
import { findRun, type OpenOptions, openMemory, openStore, withStore } from "../database.ts";
import { EXIT } from "../exit.ts";
import type { StoreFlags } from "../flags.ts";
import { keysInEnvironment } from "../process.ts";
import { STANDARD_INPUT } from "../read-input.ts";
import { notice, print, printJson } from "../terminal/output.ts";
import { safeJson, safeText } from "../terminal/text.ts";
import { type ConversationFlags, importConversations } from "./import-conversations.ts";

interface ExportFlags extends StoreFlags {
  readonly all?: boolean;
  readonly as?: MessageFormat;
  readonly asExample?: boolean;
  readonly withSecrets?: boolean;
  readonly output?: string;
}

type Lines = AsyncIterable<string> | Iterable<string>;

export async function exportJournal(idOrPrefix: string | undefined, flags: ExportFlags): Promise<number> {
  const { all = false, withSecrets, output } = flags;
  if (all === (idOrPrefix !== undefined)) throw new UsageError("Name a run, or pass --all for everything.");
  const rules = flags.agent === undefined ? undefined : (await importAgent(flags.agent)).options.redact;
  const options = { withSecrets, redactor: createRedactor(rules || undefined, keysInEnvironment()) };
  const work = async (store: Store): Promise<number> => {
    if (idOrPrefix === undefined) return exportEverything(store, flags, options);
    const { runId } = await findRun(store, idOrPrefix);
    if (flags.as) await write([await messagesText(store, runId, flags.as, options)], output);
    else await write(flags.asExample ? [await exampleText(store, runId)] : exportRun(store, runId, options), output);
    return EXIT.completed;
  };
  return withStore(flags, work, { readOnly: true });
}

/** What a damaged database still holds is written all the same, and the status says that it is not all. */
async function exportEverything(store: Store, flags: ExportFlags, options: ExportOptions): Promise<number> {
  let isWhole = true;
  const onUnreadable = (what: string): void => {
    isWhole = false;
    notice(`Left out, as it cannot be read: ${what}`);
  };
  const memory = await memoryOf(flags, { readOnly: true }).catch((error: unknown) => {
    if (!isStoreError(error)) throw error;
    return void onUnreadable(`the memories (${messageOf(error)})`);
  });
  try {
    // If this query fails, the database is damaged, not empty.
    if (await isEmpty(store, memory).catch(() => false)) {
      throw new UsageError("This database holds nothing to export. Name another with --db.", "not_found");
    }
    await write(exportAll(store, { ...options, memory, onUnreadable }), flags.output);
  } finally {
    await memory?.close();
  }
  if (!isWhole) notice("The database is damaged. The export holds all the rest, and can be imported into a new one.");
  return isWhole ? EXIT.completed : EXIT.failed;
}

async function isEmpty(store: Store, memory: Memory | undefined): Promise<boolean> {
  return (await store.listRuns({ limit: 1 })).length === 0 && !(await memory?.users())?.length;
}

async function exampleText(store: Store, runId: string): Promise<string> {
  const example = await exampleOf(store, runId);
  const events = await store.readRun(runId);
  const sources = foldAll(events).taint.map(({ name }) => name);
  if (sources.length > 0) notice(`Read it before you use it: it holds untrusted text from ${sources.join(", ")}.`);
  if (events[0]?.seq !== 1) notice("This run followed others in its thread. Check that its task stands alone.");
  return `${safeJson(example, 2)}\n`;
}

/** Secrets are erased, as in any export. */
async function messagesText(
  store: Store,
  runId: string,
  format: MessageFormat,
  options: ExportOptions,
): Promise<string> {
  const { earlier, own } = await readHistory(store, runId);
  return `${safeJson(messagesOf(turnsOf(new Eraser(options.redactor).events([...earlier, ...own])), format), 2)}\n`;
}

/** A file appears only once it is whole, and only its owner may read it. */
async function write(lines: Lines, file: string | undefined): Promise<void> {
  if (file === undefined || file === STANDARD_INPUT) return writeOut(lines);
  const draft = `${file}.${process.pid}.part`;
  try {
    await checkReplaceable(file);
    await pipeline(lines, createWriteStream(draft, { flags: "wx", mode: 0o600 }));
    await rename(draft, file);
  } catch (cause) {
    await rm(draft, { force: true }).catch(() => {});
    if (!(cause instanceof Error && "syscall" in cause)) throw cause;
    throw new UsageError(`Cannot write ${file}: ${messageOf(cause).split(",", 1)[0]}.`, "invalid", { cause });
  }
}

/** A mistyped path must not overwrite the database with the export. */
async function checkReplaceable(file: string): Promise<void> {
  const found = await stat(file).catch(() => undefined);
  if (found && !(found.isFile() && (found.size === 0 || /\.jsonl?$/i.test(file)))) {
    throw new UsageError(`${file} exists and is not a .jsonl or .json file, so it is not replaced.`, "conflict");
  }
}

async function writeOut(lines: Lines): Promise<void> {
  // The shell has made the file, as in `export --all > all.jsonl`, for anyone to read.
  const target = fstatSync(process.stdout.fd);
  if (target.isFile() && target.uid === process.getuid?.()) fchmodSync(process.stdout.fd, 0o600);
  await pipeline(lines, safely, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    // A reader may leave early, as `head` does.
    if (error.code !== "EPIPE") throw error;
  });
}

async function* safely(lines: Lines): AsyncGenerator<string> {
  for await (const line of lines) yield safeText(line);
}

export async function importFile(file: string, flags: Partial<ConversationFlags>): Promise<void> {
  const { from } = flags;
  if (from) return importConversations(file, { ...flags, from });
  if (flags.user !== undefined) throw new UsageError("--user goes with --from. An export says whose each thread is.");
  if (file !== STANDARD_INPUT && !(await stat(file).catch(() => undefined))) {
    throw new UsageError(`There is no file ${file}.`, "not_found");
  }
  const store = await openStore(flags, { create: true });
  const memory = await memoryOf(flags, { create: true });
  try {
    const imported = await importJournal(store, file === STANDARD_INPUT ? process.stdin : file, { memory });
    const { threads, unchanged, memories, withoutSecrets } = imported;
    for (const runId of withoutSecrets) {
      const advice = "To move it whole, import an export made with --with-secrets into a database that lacks it.";
      notice(`${runId} can be resumed, but lacks values that its export left out. ${advice}`);
    }
    if (flags.json) return printJson(imported);
    const known = unchanged > 0 ? ` ${counted(unchanged, "thread was", "threads were")} here already.` : "";
    print(`Imported ${counted(threads, "thread")} and ${counted(memories, "memory", "memories")}.${known}`);
  } finally {
    await memory?.close();
    await store.close();
  }
}

/** With no embedder: a memory's vector is made where it is next searched. */
async function memoryOf(flags: StoreFlags, options: OpenOptions): Promise<Memory | undefined> {
  const own = flags.agent && !flags.db ? (await importAgent(flags.agent)).options : undefined;
  return own?.memory ?? openMemory(flags, options);
}
