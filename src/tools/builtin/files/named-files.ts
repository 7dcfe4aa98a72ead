import { posix } from "node:path";
import { entryAt, type Workspace } from "./workspace.ts";

const MOST_NAMES = 8;
const SEARCH_MS = 250;
/** The model trusts this note, so only folder names too short and plain to carry an instruction may appear in it. */
const PLAIN_FOLDERS = /^(?:[\p{L}\p{N}_-]{1,20}\/){1,2}[^/]+$/u;

/** Tells the model which of these words of its task are files that it may read; undefined when none is. */
export async function noteOnFiles(
  workspace: Workspace,
  words: readonly string[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const found = new Set<string>();
  const elsewhere: string[][] = [];
  for (const word of [...new Set(words)].slice(0, MOST_NAMES)) {
    const spellings = spellingsOf(word);
    const here = await firstFile(workspace, spellings);
    if (here) found.add(here);
    else if (!word.includes("/")) elsewhere.push(spellings);
  }
  for (const name of await inFolders(workspace, elsewhere, signal)) found.add(name);

  const tables = [...found].filter((name) => /\.([ct]sv|xlsx)$/i.test(name));
  const others = [...found].filter((name) => !tables.includes(name));
  const lists = [
    ...(others.length > 0 ? [`Files here, for read_file: ${others.join(", ")}`] : []),
    ...(tables.length > 0 ? [`Tables here, for analyze_table: ${tables.join(", ")}`] : []),
  ];
  return lists.length > 0 ? `(${lists.join(". ")})` : undefined;
}

/** Longest first. Where a script puts no spaces between words, a name may start at or after any of its characters. */
function spellingsOf(word: string): string[] {
  const starts = Array.from(
    word.matchAll(/(?<=[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}])[^./]/gu),
    (it) => it.index,
  );
  return [word, ...starts.map((start) => word.slice(start))];
}

async function firstFile(workspace: Workspace, paths: readonly string[]): Promise<string | undefined> {
  for (const path of paths) {
    const entry = await workspace
      .locate(path, "read")
      .then(entryAt)
      .catch(() => undefined);
    if (entry && !entry.isFolder) return entry.name;
  }
  return undefined;
}

/** The path of each bare name that only one file nearby has. Nothing if the search takes too long. */
async function inFolders(workspace: Workspace, names: readonly string[][], outer: AbortSignal): Promise<string[]> {
  if (names.length === 0) return [];
  const signal = AbortSignal.any([outer, AbortSignal.timeout(SEARCH_MS)]);
  const all = new Set(names.flat());
  const wanted = (found: readonly string[]): boolean[] => found.map((name) => all.has(posix.basename(name)));
  const paths: string[] = [];
  try {
    const root = await workspace.locate(".", "read");
    for await (const { name, isFolder } of workspace.walk(root, { depth: 3, signal, wanted })) {
      if (!isFolder) paths.push(name);
    }
  } catch {
    return [];
  }
  return names
    .map((spellings) => paths.filter((path) => spellings.includes(posix.basename(path))))
    .flatMap((matches) => (matches.length === 1 ? matches.filter((path) => PLAIN_FOLDERS.test(path)) : []));
}
