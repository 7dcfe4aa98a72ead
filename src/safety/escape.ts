import type { ModelInfo, ProtocolName } from "../core/index.ts";

/**
 * Put into a control sequence, it makes ordinary text of it. It is visible, since a tokenizer may drop what is not.
 * A sequence that holds the sign already gets one more, so taking one out always gives the original back.
 */
export const ESCAPE = "␛";

/** What follows the first character of a family's control tokens. */
interface Tokens {
  readonly names: RegExp;
  readonly afterAngle?: string;
  readonly afterSquare?: string;
  /** Tokens that are everyday text too, such as `<s>`. They are escaped only for a model known to have them. */
  readonly everyday?: string;
}

/** Nearly every open model has tokens like `<|im_start|>`, and fine-tunes add them to the rest. */
const BARRED = String.raw`\|(?:[A-Za-z/][\w▁/:.-]{0,60}|")\|>`;
const CALL_TAGS = String.raw`\/?(?:tool_call|tool_response|think)>`;

const FAMILIES: readonly Tokens[] = [
  { names: /qwen|qwq|granite|smollm|hermes|kimi|moonshot|phi/i, afterAngle: CALL_TAGS },
  { names: /deepseek/i, afterAngle: String.raw`\/?｜{1,2}[A-Za-z]|\/?think>` },
  {
    names: /glm/i,
    afterAngle: String.raw`${CALL_TAGS}|\/?arg_(?:key|value)>`,
    afterSquare: String.raw`[gs]MASK\]`,
    everyday: "[se]op>",
  },
  {
    names: /(?:mi[sx]|dev|code|magi|mini|pix)s?tral|llama-?2/i,
    afterAngle: String.raw`<\/?SYS>>`,
    afterSquare: String.raw`\/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_(?:CALLS|RESULTS|CONTENT)|CALL_ID)\]`,
    everyday: String.raw`\/?s>`,
  },
  {
    names: /gemma/i,
    afterAngle: String.raw`(?:start|end)_(?:of|function)_\w{1,20}>|\|(?:turn|channel|tool\w{0,9})>|(?:turn|channel|tool\w{0,9})\|>`,
    everyday: "(?:bos|eos|escape)>",
  },
  {
    names: /minimax|seed|doubao/i,
    afterAngle: String.raw`\/?(?:seed|minimax):\w{1,24}>|\/?think>`,
    afterSquare: String.raw`e~\[`,
  },
  { names: /llama|gpt-oss/i },
];
/** MiniMax opens a turn with `]~b]`. */
const AFTER_CLOSING = String.raw`~!?b[[\]]`;

/** Their makers' APIs take a message's text as text, whatever it holds. */
const CLOSED_MODEL = /(?:^|[/.])(?:claude|gemini|gpt-\d|chatgpt|o\d(?:$|-))/i;

export interface Escapes {
  escape(text: string): string;
  unescape(text: string): string;
}

const NONE: Escapes = { escape: (text) => text, unescape: (text) => text };
const made = new Map<string, Escapes>();

/** For the tokens that this model's server would take for structure. The same tokens give the same object. */
export function tokenEscapes({ id, readsControlTokens }: ModelInfo): Escapes {
  const name = id.slice(id.indexOf("/") + 1);
  const named = FAMILIES.filter(({ names }) => names.test(name));
  if (!(readsControlTokens ?? (named.length > 0 || !CLOSED_MODEL.test(name)))) return NONE;
  const key = named.map((family) => FAMILIES.indexOf(family)).join();
  const escapes = made.get(key) ?? escapesOf(named);
  made.set(key, escapes);
  return escapes;
}

function escapesOf(named: readonly Tokens[]): Escapes {
  const families = named.length > 0 ? named : FAMILIES;
  const afterSquare = families.flatMap((family) => family.afterSquare ?? []);
  const rests = {
    "<": [
      BARRED,
      ...families.flatMap((each) => each.afterAngle ?? []),
      ...named.flatMap((each) => each.everyday ?? []),
    ],
    "\\[": afterSquare,
    "\\]": afterSquare.length > 0 ? [AFTER_CLOSING] : [],
  };
  const openings = (sign: string): RegExp => {
    const heads = Object.entries(rests).filter(([, rest]) => rest.length > 0);
    return new RegExp(heads.map(([head, rest]) => `${head}${sign}(?=${ESCAPE}*(?:${rest.join("|")}))`).join("|"), "g");
  };
  const [plain, escaped] = [openings(""), openings(ESCAPE)];
  return {
    escape: (text) => text.replace(plain, `$&${ESCAPE}`),
    unescape: (text) => (text.includes(ESCAPE) ? text.replace(escaped, (opening) => opening.charAt(0)) : text),
  };
}

const LABEL = new RegExp(
  "(thought|observation|action(?:[ _]input)?|final[ _]answer|思考|行动(?:输入)?|观察|最终答案|调用工具)" +
    String.raw`(${ESCAPE}*)(?=(?: \d{1,2})?[*_\x60]{0,3} ?[:：])`,
  "gi",
);
/** What may stand between the start of a line and a label: indentation, Markdown, and what cannot be seen. */
const LINE_OPENING = /(?<=(?:^|[\n\r\u2028\u2029])([\s>#*_`\d.)\u00ad\u200b-\u200f\u2060-]{0,24}))/y;

function isLabel(word: string, text: string, at: number): boolean {
  LINE_OPENING.lastIndex = at;
  const opening = LINE_OPENING.exec(text)?.[1]?.replace(/^[\s\S]*[\n\r]/, "");
  if (opening === undefined) return false;
  const [isLowerCase, isIndented] = [/^[a-z_]+$/.test(word), /^\s+(?:\*\s+)?$/.test(opening)];
  // Such words are keys in code and YAML. These two more often, and alone they forge neither a result nor an answer.
  return /^(?:action|thought)$/i.test(word) ? !isLowerCase && !isIndented : !(isLowerCase && isIndented);
}

const LABELS: Escapes = {
  escape: (text) =>
    text.replace(LABEL, (label: string, word: string, signs: string, at: number) =>
      signs || isLabel(word, text, at) ? label + ESCAPE : label,
    ),
  unescape: (text) =>
    text.includes(ESCAPE) ? text.replace(LABEL, (_label, word: string, signs: string) => word + signs.slice(1)) : text,
};

/** For the lines that the protocol gives a meaning. Only ReAct has any. */
export function labelEscapes(protocol: ProtocolName): Escapes {
  return protocol === "react" ? LABELS : NONE;
}
