import { type Message, type Part, sliceText } from "../core/index.ts";

// How the first release showed untrusted text to a model. Only for rebuilding the requests in its journals.

/** Its stop sequences for ReAct. */
export const FIRST_STOP: readonly string[] = ["\nObservation:", "\nObservation：", "\n观察：", "\n观察:"];

const INVISIBLE = String.raw`\u00ad\u200b-\u200f\u2060-\u2064\ufeff`;
const MARKING = String.raw`[\s\\/／${INVISIBLE}]{0,16}${[..."untrusted"].join(`[${INVISIBLE}]{0,8}`)}`;

/** Tags that some chat template or call format gives a meaning. */
const TEMPLATE_TAGS = [
  "s|bos|eos|sop|eop|pad|unk|escape|think|thinking|tools|available_tools|arg_key|arg_value|toolcall",
  "tool_(?:calls?|responses?|results?|outputs?|use|sep|def_sep)|function_(?:calls?|results?|response)",
  String.raw`(?:start|begin|beginning|end)_(?:of|function)_\w{1,20}|(?:unused|extra_id_|special_)\d{1,5}|(?:seed|minimax|mm|atem):\w{1,24}`,
].join("|");

/** What may follow a `<` to make a control token. `<|>` and `<| x` are operators in several languages, and stay. */
const AFTER_ANGLE = [
  MARKING,
  String.raw`\/?｜`,
  String.raw`\/?\|[\w"▁/][^\s<>|]{0,60}(?:\|>|>)`,
  String.raw`\w{1,30}\|>|\]\w{1,30}\[>`,
  String.raw`\/?(?:${TEMPLATE_TAGS})>`,
  String.raw`(?:function|parameter)=|(?:atem:)?invoke name=|\/?SYS>>`,
].join("|");
const ANGLE_TOKEN = new RegExp(`[<＜](?=${AFTER_ANGLE})`, "gi");
const SQUARE_TOKEN =
  /\[(?=\/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_(?:CALLS|RESULTS|CONTENT)|CALL_ID|ARGS|THINK|[gs]MASK)\]|e~\[)|\](?=~!?b[[\]])/g;

const LABEL = new RegExp(
  "(?:thought|observation|action(?:[ _]input)?|final[ _]answer|思考|(?:行动|动作)(?:输入)?|观察(?:结果)?|最终(?:答案|回答)|调用工具)" +
    String.raw`(?=(?: ?\d{1,3})?[*_\x60\]】 \t]{0,8}[:：])`,
  "gi",
);
/** These are labels wherever they stand. */
const TELLING_LABEL = /^(?:Final Answer|FINAL ANSWER|Action Input|ACTION INPUT|最终答案|行动输入|调用工具)$/;
/** These are everyday keys in YAML and code: `action` anywhere, the others when indented. */
const CODE_NAME = /^[a-z_]+$/;
/** A line starts after a line break, also one escaped inside JSON, and may open with Markdown. */
const LINE_OPENING = new RegExp(
  String.raw`(?<=(?:^|[\n\r\u2028\u2029]|\\[nr])([ \t\u00a0\u3000>#*_\x60+•\d.)[【${INVISIBLE}-]{0,80}))`,
  "y",
);

function isLabel(word: string, text: string, at: number): boolean {
  if (TELLING_LABEL.test(word)) return true;
  LINE_OPENING.lastIndex = at;
  const opening = LINE_OPENING.exec(text)?.[1];
  if (opening === undefined) return false;
  return !CODE_NAME.test(word) || (word !== "action" && !/[ \t]$/.test(opening));
}

function neutralise(text: string): string {
  return text
    .replace(ANGLE_TOKEN, "‹")
    .replace(SQUARE_TOKEN, (bracket) => (bracket === "[" ? "⟦" : "⟧"))
    .replace(LABEL, (word: string, at: number, whole: string) => (isLabel(word, whole, at) ? `“${word}”` : word));
}

export const FIRST_MARKING = {
  apply: (messages: readonly Message[]): Message[] =>
    messages.map((message) => ({
      ...message,
      parts: message.parts.map((part) => markPart(part, message.role === "tool")),
    })),
};

function markPart(part: Part, fromTool: boolean): Part {
  if (part.type !== "text" || !(part.untrusted || fromTool)) return part;
  const text = neutralise(part.text);
  const source = sliceText(part.source ?? "input", 0, 80).replace(/[^\p{L}\p{N}_./@ -]/gu, "_");
  return { ...part, text: part.untrusted ? `<untrusted source="${source}">\n${text}\n</untrusted>` : text };
}
