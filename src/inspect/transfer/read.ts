import { z } from "zod";
import {
  EMPTY_THREAD,
  fold,
  isJsonObject,
  JOURNAL_FORMAT,
  type JournalEvent,
  messageOf,
  UsageError,
} from "../../core/index.ts";
import { checkedName, entryOf } from "../../memory/entries.ts";
import type { ExportedMemory } from "../../memory/transfer.ts";
import { eventProblem } from "./check-event.ts";
import { badLine, type ExportSource, type FileRecord, FORMAT, type ThreadRecord } from "./format.ts";
import { type JsonLine, jsonLines } from "./lines.ts";
import { id, problemWith } from "./values.ts";

const HEADER = z.looseObject({ version: z.int().positive(), journal: z.int().positive() });
const THREAD = z.object({
  thread: id,
  events: z.int().positive(),
  secrets: z.record(z.string(), z.string()).optional(),
});
const MEMORY = z.object({
  memory: z.looseObject({
    ...{ userId: z.string(), id: z.string(), text: z.string(), kind: z.string(), at: z.number() },
    ...{ topic: z.string().optional(), source: z.string().optional(), tainted: z.boolean().optional() },
  }),
});
const END = z.object({ end: z.object({ threads: z.int(), memories: z.int() }) });

/** Each thread and memory of an export, once it is known to be whole and sound. Exports may be joined end to end. */
export async function* readExport(source: ExportSource): AsyncGenerator<FileRecord> {
  const lines = jsonLines(source);
  let lastLine = 0;
  const next = async (): Promise<JsonLine> => {
    const { done, value } = await lines.next();
    if (done) throw badLine(lastLine, "the file stops here, before its closing line. It was cut short.");
    lastLine = value.line;
    return value;
  };
  for await (const header of lines) {
    lastLine = header.line;
    checkHeader(header);
    yield* recordsAfterHeader(next);
  }
  if (lastLine === 0) throw new UsageError("The file is empty.");
}

function checkHeader(header: JsonLine): void {
  if (!isJsonObject(header.value) || header.value.format !== FORMAT.name) {
    const advice = "For another program's conversations, pass --from.";
    throw badLine(header.line, `this is not the start of a file that \`glassloop export\` wrote. ${advice}`);
  }
  const { version, journal } = checked(header, HEADER);
  if (version <= FORMAT.version && journal <= JOURNAL_FORMAT) return;
  throw badLine(header.line, `a newer glassloop wrote this file (version ${version}, journal ${journal}). Upgrade.`);
}

async function* recordsAfterHeader(next: () => Promise<JsonLine>): AsyncGenerator<FileRecord> {
  const seen = { threads: 0, memories: 0 };
  for (;;) {
    const current = await next();
    const { line, value } = current;
    const has = (member: string): boolean => isJsonObject(value) && member in value;
    if (has("thread")) {
      yield { line, ...(await readThread(checked(current, THREAD), next)) };
      seen.threads++;
    } else if (has("memory")) {
      yield { line, memory: readMemory(current) };
      seen.memories++;
    } else if (has("end")) {
      const { threads, memories } = checked(current, END).end;
      if (threads === seen.threads && memories === seen.memories) return;
      const held = `${seen.threads} and ${seen.memories}`;
      throw badLine(line, `the file should hold ${threads} threads and ${memories} memories, and holds ${held}.`);
    } else throw badLine(line, "a thread, a memory or the closing line belongs here.");
  }
}

async function readThread(
  { thread: threadId, events: count, secrets }: z.infer<typeof THREAD>,
  next: () => Promise<JsonLine>,
): Promise<ThreadRecord> {
  const events: JournalEvent[] = [];
  const runIds = new Set<string>();
  let thread = EMPTY_THREAD;
  while (events.length < count) {
    const { line, value } = await next();
    const problem = eventProblem(value, threadId, thread);
    if (problem) throw badLine(line, problem);
    const event = value as JournalEvent;
    if (event.type === "run.started" && runIds.has(event.runId)) throw badLine(line, `${event.runId} starts twice.`);
    runIds.add(event.runId);
    thread = fold(thread, event);
    events.push(event);
  }
  return { threadId, events, secrets };
}

function readMemory(current: JsonLine): ExportedMemory {
  const memory = checked(current, MEMORY).memory as ExportedMemory;
  try {
    return { ...entryOf(memory, memory.at), userId: checkedName(memory.userId, "A user's id") };
  } catch (error) {
    throw badLine(current.line, messageOf(error));
  }
}

function checked<Shape extends z.ZodType>({ line, value }: JsonLine, shape: Shape): z.infer<Shape> {
  const problem = problemWith(value, shape);
  if (problem) throw badLine(line, problem);
  return value as z.infer<Shape>;
}
