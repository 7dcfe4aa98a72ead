import { sliceText, type ToolDefinition } from "../../core/index.ts";
import { splitCamelCase } from "./tool-index.ts";

/** Up to about 500 tokens of names are listed in full. */
const LISTED_BYTES = 1_600;
const LEAST_IN_GROUP = 4;
const GROUPS = 20;
const WORDS = { inGroups: 120, inOneGroup: 25, others: 100 };
const LONGEST_WORD = 24;
const HAN = /\p{sc=Han}/u;
/** Words of a name that do not say what the tool is about. */
const EMPTY_WORDS = new Set(
  "get set list find search create update delete add by of to for from in on and with the api".split(" "),
);

/** What kinds of tools there are, in a bounded number of words: without that a model would not think to search. */
export function catalogOf(tools: readonly ToolDefinition[]): string {
  const names = tools.map(({ name }) => name);
  if (Buffer.byteLength(names.join(", ")) <= LISTED_BYTES) return `They are: ${names.join(", ")}.`;
  const byGroup = new Map<string, string[]>();
  for (const name of names) {
    const [, group = "", rest = name] = /^(.{1,40}?)(?:__|\.)(.+)$/.exec(name) ?? [];
    if (group) byGroup.set(group, [...(byGroup.get(group) ?? []), rest]);
  }
  const groups = [...byGroup]
    .filter(([, members]) => members.length >= LEAST_IN_GROUP)
    .sort(([, left], [, right]) => right.length - left.length)
    .slice(0, GROUPS);
  const wordsEach = Math.min(WORDS.inOneGroup, Math.floor(WORDS.inGroups / groups.length));
  const lines = groups.map(([group, members]) => `${group} (${members.length}): ${commonWords(members, wordsEach)}`);
  const others = names.filter(
    (name) => !groups.some(([group]) => [`${group}__`, `${group}.`].some((start) => name.startsWith(start))),
  );
  if (others.length > 0)
    lines.push(`${groups.length > 0 ? "Others" : "All"} (${others.length}): ${commonWords(others, WORDS.others)}`);
  return `Common words in their names:\n${lines.join("\n")}`;
}

/** Search goes by words, so the model has to know which language to search in. */
export function queryLanguageFor(tools: readonly ToolDefinition[]): string {
  const inChinese = tools.filter(({ description }) => HAN.test(description)).length;
  if (inChinese === 0) return "in the language of the names below, whatever the user's";
  return inChinese === tools.length ? "in Chinese" : "in both Chinese and English";
}

function commonWords(names: readonly string[], most: number): string {
  const counts = new Map<string, number>();
  for (const name of names) {
    for (const word of new Set(
      splitCamelCase(name)
        .toLowerCase()
        .match(/\p{L}{2,}/gu),
    )) {
      if (!EMPTY_WORDS.has(word)) counts.set(word, (counts.get(word) ?? 0) + 1);
    }
  }
  const commonest = [...counts].sort(([, left], [, right]) => right - left).slice(0, most);
  return commonest.map(([word]) => sliceText(word, 0, LONGEST_WORD)).join(", ");
}
