import {
  type Memory,
  plainTextOf,
  type RecalledMemory,
  type RunningThread,
  type StoredMemory,
  textOf,
  toArray,
} from "../../core/index.ts";
import { wordsOf } from "../../memory/quoting.ts";
import { estimateTokens } from "../../window/index.ts";
import { authorshipOf, ownerOf } from "./identity.ts";
import { isWorthItsTaint, shownText } from "./shown.ts";

const DEFAULT_TOKENS = 1000;
const SEARCHED = 40;
const RELEVANT = 8;
/** Exchanges soon outnumber everything else, and would crowd out what was saved on purpose. */
const EXCHANGES = 4;

/** What a run starts with: the user's standing preferences, and the memories that bear on its task. */
export async function recallFor(
  memory: Memory,
  thread: RunningThread,
  { tokens = DEFAULT_TOKENS }: { readonly tokens?: number } = {},
): Promise<RecalledMemory[]> {
  if (tokens <= 0) return [];
  const userId = ownerOf(thread.run);
  // An attachment has no say in what is recalled.
  const task = plainTextOf(thread.run.input.filter((part) => !part.untrusted));
  const [standing, found] = await Promise.all([
    memory.list(userId, { kind: "preference", tainted: false }),
    memory.search(userId, task, { limit: SEARCHED, timeZone: thread.run.timeZone }),
  ]);
  const isShown = shownIn(thread);

  const chosen = new Map<string, RecalledMemory>();
  const isNew = (each: StoredMemory): boolean => !chosen.has(wordsOf(each)) && !isShown(each);
  let spent = 0;
  const take = (memories: readonly StoredMemory[], budget: number): void => {
    for (const each of memories) {
      const text = shownText(each, thread.run.timeZone);
      const cost = estimateTokens(`[${each.id}] ${text}`);
      if (spent + cost > budget || !isNew(each)) continue;
      chosen.set(wordsOf(each), { id: each.id, text, ...(each.tainted && { tainted: true }), ...authorshipOf(each) });
      spent += cost;
    }
  };
  // Preferences have first call on half of the budget, and on whatever the relevant memories leave.
  take(standing, tokens / 2);
  take(mostRelevant(found.filter(isNew), task), tokens);
  take(standing, tokens);
  return [...chosen.values()];
}

function mostRelevant(found: readonly StoredMemory[], task: string): StoredMemory[] {
  const said = new Set([task]);
  const kept: StoredMemory[] = [];
  let exchanges = 0;
  for (const each of found) {
    if (said.has(wordsOf(each)) || !isWorthItsTaint(each, task)) continue;
    // Most answers follow a tool's output. Unasked, they would taint every later thread; `recall` still finds them.
    if (each.kind === "exchange" && (each.tainted || ++exchanges > EXCHANGES)) continue;
    said.add(wordsOf(each));
    kept.push(each);
  }
  return kept.slice(0, RELEVANT);
}

/** Whether the window holds a memory already: recalled earlier, or said in this thread and not yet compacted away. */
function shownIn(thread: RunningThread): (memory: StoredMemory) => boolean {
  const texts = toArray(thread.history).map(({ parts }) => textOf(parts));
  const holds = (wanted: string): boolean => texts.some((text) => text.includes(wanted));
  return (memory) =>
    holds(`[${memory.id}] ${shownText(memory, thread.run.timeZone)}`) ||
    (memory.source === thread.run.threadId && holds(wordsOf(memory)));
}
