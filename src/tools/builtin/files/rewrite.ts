import { counted, ToolError } from "../../../core/index.ts";
import { endingsIn, withEndingsOf, withEvenEndings } from "./line-endings.ts";
import { type Edit, type Passage, Passages } from "./passages.ts";
import type { FindHidden } from "./redact-excerpt.ts";
import { checkEscapes, checkPlaceholders } from "./stand-ins.ts";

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
  readonly verbatim?: boolean;
}

export interface Rewritten {
  readonly text: string;
  readonly remark?: string;
}

const BOM = "\ufeff";
const PROBLEMS_TOLD = 3;

/** A file's new text. Models write "\n" and no byte-order mark whatever they have read, so the file keeps its own. */
export function rewritten(before: string, request: WriteRequest | EditRequest, find: FindHidden): Rewritten {
  const spans = find(before);
  const hidden = [...new Set(spans.map(({ start, end }) => before.slice(start, end)))];
  const edit = (asked: EditRequest): Rewritten => edited(before, asked, new Passages(before, asked.path, find, spans));
  let after: Rewritten;
  if ("edits" in request) {
    after = edit(request);
  } else if (request.replace) {
    const { text } = edit({ ...request, edits: [{ old: request.replace, new: request.content }] });
    after = { text };
  } else {
    after = written(before, withEvenEndings(request.content, hidden), request.verbatim);
  }
  checkPlaceholders(before, after.text, hidden);
  if (!request.verbatim) checkEscapes(before, after.text);
  return after;
}

function written(before: string, content: string, verbatim = false): Rewritten {
  if (verbatim) return { text: content };
  const ended = content.includes("\r") ? content : withEndingsOf(before, content);
  if (ended === undefined)
    return { text: withMarkOf(before, content), remark: "Its line endings were mixed, and are now all LF." };
  const text = withMarkOf(before, ended);
  const kept = [ended !== content && "line endings", text !== ended && "byte-order mark"].filter(Boolean);
  return {
    text,
    remark: kept.length > 0 ? `It keeps its ${kept.join(" and ")}, unless "verbatim" is true.` : undefined,
  };
}

/** Every edit is matched against the file as it is, so that none can change what another means. */
function edited(before: string, { edits, verbatim }: EditRequest, passages: Passages): Rewritten {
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
  const [ofFile] = endingsIn(before);
  let [text, done] = ["", 0];
  for (const { start, end, edit } of placed) {
    const given = (edits[edit] as Edit).new;
    const ended = verbatim ? given : withEndingsOf(before.slice(start, end), given, ofFile);
    text += before.slice(done, start) + (ended ?? given);
    done = end;
  }
  text += before.slice(done);
  // Said whether or not one matched, or it would confirm a guess at a value.
  const skips = passages.hasHidden && edits.some(({ all }) => all);
  return {
    text: verbatim ? text : withMarkOf(before, text),
    remark: `It replaces ${counted(placed.length, "passage")}.${skips ? " The file has hidden values, and any match inside one is left as it is." : ""}`,
  };
}

function withMarkOf(before: string, text: string): string {
  return before.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text;
}
