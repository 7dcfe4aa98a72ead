const DSML = ["<｜DSML｜", "<｜｜DSML｜", "<|DSML|", "<||DSML|"];

/** How each model family starts the tool's side of an exchange, which is never the model's to write. */
const RESULT_MARKERS: readonly string[] = [
  "<tool_response>",
  "<|tool_response>",
  "[TOOL_RESULTS]",
  "<｜tool▁output",
  "<start_function_response>",
  "<|start|>functions.",
];

/** Every text that starts a call or a result. The stream holds back from the first of them. */
export const MARKERS: readonly string[] = [
  ...["<tool_call>", "</tool_call>", "<seed:tool_call>", "<minimax:tool_call>", "<function="],
  ...["[TOOL_CALLS]", "<|python_tag|>", ...DSML, "<｜tool▁call"],
  ...["<|start|>assistant", "<|channel|>", "<|tool_call>", "<start_function_call>"],
  ...["<|tool_calls_section_begin|>", "<|tool_call_begin|>"],
  ...["<tool_calls>", "<TOOLCALL>", "<|function_call|>", "<|START_ACTION|>", "<|tool_call_start|>"],
  ...RESULT_MARKERS,
];

export function anyOf(literals: readonly string[]): string {
  return literals.map((literal) => literal.replace(/[|[\].]/g, "\\$&")).join("|");
}

export const RESULT_MARKER = new RegExp(anyOf(RESULT_MARKERS), "y");

/** Code comes first, so that a marker inside it is passed over. One with a space on each side is a word in a sentence. */
const CODE_OR_MARKER = new RegExp(`^[ \\t]{0,8}(\`{3,8}|~{3,8})(?!.{0,200}\`)|\`[^\`\\n]*\`|(${anyOf(MARKERS)})`, "gm");

/** Where the first marker outside code starts, from `from` on, or -1. */
export function nextMarker(text: string, from = 0): number {
  let fence: string | undefined;
  CODE_OR_MARKER.lastIndex = from;
  for (let found = CODE_OR_MARKER.exec(text); found; found = CODE_OR_MARKER.exec(text)) {
    const [, ticks, marker] = found;
    if (ticks && !fence) fence = ticks;
    else if (fence && ticks?.startsWith(fence)) fence = undefined;
    else if (marker && !fence && !isMention(text, found.index, marker)) return found.index;
  }
  return -1;
}

function isMention(text: string, at: number, marker: string): boolean {
  if (at === 0 || text[at - 1] === "\n" || !/[>\]]$/.test(marker)) return false;
  const after = text.slice(at + marker.length, at + marker.length + 100);
  return /^(?:[,.，。、)）"”]| ?[\u4e00-\u9fff]| [a-z]+(?:[ ,]|\.(?!\w)))/.test(after);
}
