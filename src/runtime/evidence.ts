// Who said a text, for the checks on a tainted thread, at a cost that follows the window. The runs that the window
// covers are read. Earlier ones are read only when the answer may lie there, and what they said of that text is kept.
import {
  EMPTY_THREAD,
  type Evidence,
  isGiven,
  isSummary,
  type JsonObject,
  leavesOf,
  type Mention,
  mentionsOf,
  type TaintedValue,
  Transcript,
  taintOf,
  tellingValues,
  textOf,
  toArray,
  withMentions,
} from "../core/index.ts";
import type { Journal } from "./journal.ts";

/** What is known of the runs that have left the window. It is kept with the snapshot. */
interface Past {
  /** Of their last event. */
  readonly seq: number;
  /** Of the last `agent.configured` among them, which says whose words a tool's result counts as. */
  readonly configuredAt: number;
  /** The web addresses that the model wrote in them, one a line. */
  readonly written: string;
  /** Their mentions of the texts that were last looked up there. */
  readonly lookedUp: readonly (readonly [string, readonly Mention[]])[];
}

interface Reading {
  past: Past;
  /** What was said between the past and the claim's tail. */
  readonly evidence: readonly Evidence[];
}

const NO_PAST: Past = { seq: 0, configuredAt: 0, written: "", lookedUp: [] };
const MEMO = "evidence";
const LOOKED_UP = { texts: 100, chars: 2000 } as const;
const ADDRESS = /https?:\/\/[^\s"<>`\\]+/giu;

const readings = new WeakMap<Journal, Promise<Reading>>();

/** All that was said in the runs that the window covers, and perhaps more. */
export async function recentEvidence(journal: Journal): Promise<readonly Evidence[]> {
  if (!journal.claim.from) return (await journal.transcript()).evidence;
  return [...(await readingOf(journal)).evidence, ...journal.tailEvidence];
}

/** Never true unless it is so of the whole thread. An old address that the window has lost counts as composed. */
export async function isGivenOnThread(journal: Journal, address: string): Promise<boolean> {
  const [mentions = []] = await mentionsOnThread(journal, [address], (_text, recent, { written }) => {
    if (recent.some(({ author, gives }) => author === "user" && gives)) return false;
    if (!isGiven(recent)) return isCarried(journal, address);
    // A tool may be echoing what the model wrote long ago.
    return address.match(ADDRESS)?.[0] !== address || written.includes(address);
  });
  return isGiven(mentions);
}

export async function taintedOnThread(journal: Journal, input: JsonObject): Promise<TaintedValue[]> {
  const values = tellingValues(input);
  const mentions = await mentionsOnThread(
    journal,
    values.map(({ value }) => value),
    // It may have come by way of a summary that rewrote it, or of a trusted tool that kept it.
    (_text, recent) => !recent.some(({ author, source }) => source || author === "user"),
  );
  return values.flatMap((value, index) => {
    const source = taintOf(mentions[index] ?? []);
    return source ? { ...value, source } : [];
  });
}

async function mentionsOnThread(
  journal: Journal,
  texts: readonly string[],
  mayLieEarlier: (text: string, recent: readonly Mention[], past: Past) => boolean,
): Promise<Mention[][]> {
  const evidence = await recentEvidence(journal);
  const recent = new Map(texts.map((text) => [text, mentionsOf(evidence, text)]));
  const reading = journal.claim.from && (await readingOf(journal));
  const earlier = new Map(reading?.past.lookedUp);
  if (reading && reading.past.seq > 0) {
    const wanted = [...recent].filter(([text, said]) => !earlier.has(text) && mayLieEarlier(text, said, reading.past));
    for (const [text, said] of await lookUp(journal, reading, [...new Map(wanted).keys()])) earlier.set(text, said);
  }
  return texts.map((text) => [...(earlier.get(text) ?? []), ...(recent.get(text) ?? [])]);
}

/** Whether the window holds a text where a run that has left it could have put it: in the summary, or an earlier reply. */
function isCarried(journal: Journal, text: string): boolean {
  const history = toArray(journal.state.history);
  // The reply whose calls are being checked.
  if (history.at(-1)?.role === "assistant") history.pop();
  return history.some((message) => {
    if (message.role !== "assistant") return isSummary(message) && textOf(message.parts).includes(text);
    const said = [textOf(message.parts), message.reasoning ?? "", ...message.calls.map(({ input }) => input)];
    return [...leavesOf(said)].some((leaf) => leaf.text.includes(text));
  });
}

async function lookUp(journal: Journal, reading: Reading, texts: readonly string[]): Promise<Past["lookedUp"]> {
  if (texts.length === 0) return [];
  let found: Past["lookedUp"] = texts.map((text) => [text, []]);
  const transcript = new Transcript();
  for await (const page of journal.earlierEvents(0, reading.past.seq)) {
    for (const event of page) transcript.add(event);
    found = updated(found, transcript.evidence.splice(0));
    transcript.observations.clear();
  }
  const short = found.filter(([text]) => text.length <= LOOKED_UP.chars);
  reading.past = { ...reading.past, lookedUp: [...reading.past.lookedUp, ...short].slice(-LOOKED_UP.texts) };
  if (short.length > 0) journal.keep(MEMO, reading.past, { now: true });
  return found;
}

function updated(lookedUp: Past["lookedUp"], later: readonly Evidence[]): Past["lookedUp"] {
  return lookedUp.map(([text, mentions]) => [text, withMentions(mentions, later, text)]);
}

function readingOf(journal: Journal): Promise<Reading> {
  const reading =
    readings.get(journal) ??
    read(journal).catch((error) => {
      readings.delete(journal);
      throw error;
    });
  readings.set(journal, reading);
  return reading;
}

/** Reads from where the past ended to the snapshot, and adds to the past the runs that have left the window since. */
async function read(journal: Journal): Promise<Reading> {
  const { history, seq: through } = journal.claim.from ?? EMPTY_THREAD;
  const windowStart = toArray(history).find((message) => !isSummary(message))?.seq ?? through;
  const known = journal.recall<Past>(MEMO) ?? NO_PAST;
  const transcript = new Transcript([], { ...EMPTY_THREAD, config: await configAt(journal, known.configuredAt) });
  const written: string[] = [];
  let [past, configuredAt] = [known, known.configuredAt];
  for await (const page of journal.earlierEvents(known.seq, through)) {
    for (const event of page) {
      if (event.type === "run.started" && event.seq <= windowStart && event.seq > past.seq + 1) {
        const left = transcript.evidence.splice(0);
        for (const { author, content } of left) {
          if (author !== "model") continue;
          for (const { text } of leavesOf(content))
            for (const [address] of text.matchAll(ADDRESS)) written.push(address);
        }
        past = { ...past, seq: event.seq - 1, configuredAt, lookedUp: updated(past.lookedUp, left) };
      }
      if (event.type === "agent.configured") configuredAt = event.seq;
      transcript.add(event);
    }
    transcript.observations.clear();
  }
  if (past !== known) {
    past = { ...past, written: [...new Set([...known.written.split("\n"), ...written])].join("\n") };
    journal.keep(MEMO, past, { now: true });
  }
  return { past, evidence: transcript.evidence };
}

async function configAt(journal: Journal, seq: number): Promise<Transcript["thread"]["config"]> {
  for await (const [event] of journal.earlierEvents(Math.max(0, seq - 1), seq)) {
    if (event?.type === "agent.configured") return event.config;
  }
  return undefined;
}
