import { counted, ToolError } from "../../../core/index.ts";
import { type Edit, type Passage, Passages } from "./passages.ts";
import type { FindHidden } from "./redact-excerpt.ts";

export interface WriteRequest {
  readonly path: string;
  readonly content: string;
  readonly replace?: string;
  readonly encoding?: string;
  readonly verbatim?: boolean;
}

export interface EditRequest {
  readonly path: string;
  readonly edits: readonly Edit[];
  readonly encoding?: string;
}

export interface Rewritten {
  readonly text: string;
  readonly remark?: string;
}

const BOM = "\ufeff";
const LINE_END = /\r\n?|\n/g;
const PROBLEMS_TOLD = 3;

/** A file's new text. Models write "\n" and no byte-order mark whatever they have read, so the file keeps its own. */
export function rewritten(before: string, request: WriteRequest | EditRequest, find: FindHidden): Rewritten {
  if ("edits" in request) return edited(before, request, find);
  const { path, content, replace, verbatim } = request;
  if (replace) return { text: edited(before, { path, edits: [{ old: replace, new: content }] }, find, verbatim).text };
  const ended = verbatim || content.includes("\r") ? content : content.replaceAll("\n", usualEnding(before) ?? "\n");
  const text = verbatim ? ended : withMarkOf(before, ended);
  const kept = [ended !== content && "line endings", text !== ended && "byte-order mark"].filter(Boolean);
  return {
    text,
    remark: kept.length > 0 ? `It keeps its ${kept.join(" and ")}, unless "verbatim" is true.` : undefined,
  };
}

/** Every edit is matched against the file as it is, so that none can change what another means. */
function edited(before: string, { path, edits }: EditRequest, find: FindHidden, verbatim = false): Rewritten {
  const passages = new Passages(before, path, find);
  const placed: (Passage & { readonly edit: number })[] = [];
  const problems: ToolError[] = [];
  for (const [at, edit] of edits.entries()) {
    if (problems.length === PROBLEMS_TOLD) break;
    const found = passages.of(
      edit,
      edits.length > 1 ? `The passage of edit ${at + 1}` : "The passage",
      edits.slice(0, at),
    );
    if (found instanceof ToolError) problems.push(found);
    else for (const passage of found) placed.push({ ...passage, edit: at });
  }
  placed.sort((left, right) => left.start - right.start);
  const clash = placed.findIndex(({ end }, at) => end > (placed[at + 1]?.start ?? Infinity));
  const [first, second] = clash < 0 ? [] : placed.slice(clash);
  if (first && second) {
    const problem = `Edits ${first.edit + 1} and ${second.edit + 1} overlap, at line ${passages.lineAt(second.start)}.`;
    problems.push(new ToolError(problem, { hint: "Join edits that overlap into one." }));
  }
  if (problems.length > 0) {
    const hint = [...new Set(problems.map((each) => each.hint))].join(" ");
    throw new ToolError(["Nothing was changed.", ...problems.map(({ message }) => message)].join("\n"), { hint });
  }
  const ofFile = usualEnding(before) ?? "\n";
  let [text, done] = ["", 0];
  for (const { start, end, edit } of placed) {
    const ending = verbatim ? "\n" : (usualEnding(before.slice(start, end)) ?? ofFile);
    text += before.slice(done, start) + (edits[edit] as Edit).new.replace(/(?<!\r)\n/g, ending);
    done = end;
  }
  text += before.slice(done);
  return {
    text: verbatim ? text : withMarkOf(before, text),
    remark: `It replaces ${counted(placed.length, "passage")}.`,
  };
}

function withMarkOf(before: string, text: string): string {
  return before.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text;
}

function usualEnding(text: string): string | undefined {
  const counts = new Map<string, number>();
  for (const [ending] of text.matchAll(LINE_END)) counts.set(ending, (counts.get(ending) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}
