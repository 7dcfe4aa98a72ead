import {
  counted,
  DEFAULT_USER,
  type Memory,
  type MemoryKind,
  type StoredMemory,
  UsageError,
} from "../../core/index.ts";
import { importDocuments } from "../../memory/documents.ts";
import { importAgent } from "../agent-file.ts";
import { chooseEmbedder } from "../choose-embedder.ts";
import { openMemory } from "../database.ts";
import type { StoreFlags } from "../flags.ts";
import { table } from "../terminal/layout.ts";
import { columnsOf, notice, print, printJson } from "../terminal/output.ts";
import { progressBar } from "../terminal/progress.ts";
import { localTime, safeLine } from "../terminal/text.ts";

interface MemoryFlags extends StoreFlags {
  readonly user?: string;
  readonly embedder?: string;
  readonly json?: boolean;
  readonly kind?: MemoryKind;
  readonly limit?: number;
  readonly tainted?: boolean;
  readonly topic?: string;
  readonly trusted?: boolean;
  readonly encoding?: string;
}

export async function list(flags: MemoryFlags): Promise<void> {
  const { kind, limit, tainted } = flags;
  printMemories(
    (await withMemory(flags, {}, (memory, user) => memory.list(user, { kind, limit, tainted }))) ?? [],
    flags,
  );
}

export async function search(text: string, flags: MemoryFlags): Promise<void> {
  const { kind, limit } = flags;
  const found = await withMemory(flags, { embeds: true }, (memory, user) => memory.search(user, text, { kind, limit }));
  printMemories(found ?? [], flags);
}

export async function add(text: string, flags: MemoryFlags): Promise<void> {
  const { kind, topic } = flags;
  const [added] = (await withMemory(flags, WRITING, (memory, user) => memory.add(user, [{ text, kind, topic }]))) ?? [];
  report(flags, added, `Remembered as ${added?.id}.`);
  remindOfUser(flags);
}

export async function forget(ids: readonly string[], flags: MemoryFlags): Promise<void> {
  await changeEach(ids, flags, (memory, user, id) => memory.forget(user, id));
  report(flags, ids, `Forgot ${counted(ids.length, "memory", "memories")}.`);
}

export async function trust(ids: readonly string[], flags: MemoryFlags): Promise<void> {
  await changeEach(ids, flags, (memory, user, id) => memory.trust(user, id));
  report(flags, ids, `Now trusting ${counted(ids.length, "memory", "memories")}.`);
}

export async function importFiles(files: readonly string[], flags: MemoryFlags): Promise<void> {
  const { trusted, encoding } = flags;
  const draw = progressBar("items");
  const imported = await withMemory(flags, WRITING, (memory, user) =>
    importDocuments(memory, user, files, {
      trusted,
      encoding,
      onProgress: (at) => draw({ ...at, label: "Importing" }),
    }),
  );
  report(
    flags,
    imported,
    imported?.map(({ file, chunks }) => `${file}: ${counted(chunks, "passage")}`).join("\n") ?? "",
  );
  if (!trusted) notice("They count as untrusted text. If you wrote them, import them with --trusted.");
  remindOfUser(flags);
}

export async function reindex(flags: MemoryFlags): Promise<void> {
  const draw = progressBar("items");
  let embedded = 0;
  await withMemory(flags, { embeds: "always" }, (memory, user) =>
    memory.reindex(user, (done, total) => {
      embedded = done;
      draw({ label: "Embedding", done, total });
    }),
  );
  report(flags, { embedded }, `Embedded ${counted(embedded, "memory", "memories")}.`);
}

interface Needs {
  readonly create?: boolean;
  /** "always" refuses to go on with keywords alone. */
  readonly embeds?: true | "always";
}

const WRITING: Needs = { create: true, embeds: true };

/** Undefined when there is no database yet, and so nothing to work on. */
async function withMemory<Result>(
  flags: MemoryFlags,
  { create, embeds }: Needs,
  work: (memory: Memory, userId: string) => Promise<Result>,
): Promise<Result | undefined> {
  const agent = flags.agent === undefined ? undefined : await importAgent(flags.agent);
  const own = agent?.options.memory;
  const embedder = embeds && !own ? await chooseEmbedder(flags, agent) : undefined;
  if (embeds === "always" && !own && !embedder) throw new UsageError("There is no embedder. Name one with --embedder.");
  const memory = own ?? (await openMemory(flags, { create, embedder }));
  return memory && work(memory, flags.user ?? DEFAULT_USER).finally(() => memory.close());
}

/** Checks every id first, so that nothing changes if one is wrong. */
async function changeEach(
  ids: readonly string[],
  flags: MemoryFlags,
  change: (memory: Memory, userId: string, id: string) => Promise<unknown>,
): Promise<void> {
  const missing = await withMemory(flags, {}, async (memory, user) => {
    const absent: string[] = [];
    for (const id of ids) if ((await memory.list(user, { id })).length === 0) absent.push(id);
    if (absent.length === 0) for (const id of ids) await change(memory, user, id);
    return absent;
  });
  if (missing?.length === 0) return;
  const user = flags.user ?? DEFAULT_USER;
  throw new UsageError(
    `The user ${user} has no memory ${(missing ?? ids).join(", ")}. Nothing was changed.`,
    "not_found",
  );
}

function printMemories(memories: readonly StoredMemory[], { json, tainted, user = DEFAULT_USER }: MemoryFlags): void {
  if (json) printJson(memories);
  else if (memories.length === 0) notice(`Found no memories of the user ${user}.`);
  // Shown in full, because a person decides from this whether to trust the memory.
  else print(tableOf(memories, tainted ? undefined : columnsOf(process.stdout)));
}

function tableOf(memories: readonly StoredMemory[], columns: number | undefined): string {
  const rows = memories.map((each) => [
    safeLine(each.id),
    localTime(each.at).slice(0, 10),
    each.tainted ? `${each.kind}, tainted` : each.kind,
    safeLine(each.text),
  ]);
  return table([["ID", "DATE", "KIND", "TEXT"], ...rows], columns).join("\n");
}

function report({ json }: MemoryFlags, value: unknown, words: string): void {
  if (json) printJson(value);
  else print(words);
}

function remindOfUser({ user, agent }: MemoryFlags): void {
  if (user === undefined && agent === undefined) notice(`Runs recall it when given --user ${DEFAULT_USER}.`);
}
