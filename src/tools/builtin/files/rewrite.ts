import { ToolError } from "../../../core/index.ts";

export interface WriteRequest {
  readonly path: string;
  readonly content: string;
  readonly replace?: string;
  readonly encoding?: string;
  readonly verbatim?: boolean;
}

const BOM = "\ufeff";
const LINE_END = /\r\n?|\n/g;

/** A file's new text. Models write "\n" and no byte-order mark whatever they have read, so the file keeps its own. */
export function rewritten(before: string, request: WriteRequest): { text: string; remark?: string } {
  const { content, replace, verbatim } = request;
  const [start, end] = replace ? placeOf(replace, before, request.path) : [0, before.length];
  const ending = usualEnding(before.slice(start, end)) ?? usualEnding(before) ?? "\n";
  const ended = verbatim || content.includes("\r") ? content : content.replaceAll("\n", ending);
  const text = before.slice(0, start) + ended + before.slice(end);
  const marked = !verbatim && before.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text;
  const kept = [ended !== content && "line endings", marked !== text && "byte-order mark"].filter(Boolean);
  const remark = `It keeps its ${kept.join(" and ")}, unless "verbatim" is true.`;
  return { text: marked, remark: kept.length > 0 && !replace ? remark : undefined };
}

function usualEnding(text: string): string | undefined {
  const counts = new Map<string, number>();
  for (const [ending] of text.matchAll(LINE_END)) counts.set(ending, (counts.get(ending) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}

/** Where the one passage starts and ends, whatever line endings it is written with. */
function placeOf(passage: string, text: string, path: string): [start: number, end: number] {
  const exact = passage.includes("\r") && text.includes(passage);
  const [wanted = "", searched = ""] = [passage, text].map((each) => (exact ? each : each.replace(LINE_END, "\n")));
  const at = searched.indexOf(wanted);
  if (at < 0) {
    throw new ToolError(`The passage to replace is not in ${path}.`, {
      hint: 'Copy it exactly as read_file shows it. To write the whole file, leave "replace" out.',
    });
  }
  if (searched.includes(wanted, at + 1)) {
    throw new ToolError(`The passage to replace is in ${path} more than once.`, {
      hint: "Include more of the text around it.",
    });
  }
  const inText = (offset: number): number => {
    let place = offset;
    for (const { index } of exact ? [] : text.matchAll(/\r\n/g)) {
      if (index >= place) break;
      place++;
    }
    return place;
  };
  return [inText(at), inText(at + wanted.length)];
}
