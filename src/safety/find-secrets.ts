import type { Span } from "./vault.ts";

/** Adds what it finds in `text` to `spans`. `path` holds the JSON keys that lead to the text. */
export type Finder = (text: string, path: readonly string[], spans: Span[]) => void;

/** `exec` in a loop, because `matchAll` copies the pattern on every call. `visit` may move `lastIndex` on. */
export function eachMatch(pattern: RegExp, text: string, visit: (match: RegExpExecArray) => void): void {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    if (match[0] === "") pattern.lastIndex += (text.codePointAt(match.index) ?? 0) > 0xffff ? 2 : 1;
    else visit(match);
  }
}

/** The span of a match's last `length` characters. */
export function spanOf(match: RegExpExecArray, kind: string, length: number = match[0].length): Span {
  const end = match.index + match[0].length;
  return { start: end - length, end, kind };
}

const KIND = "api_key";
const SHORTEST_SECRET = 12;

/** Shapes that issuers give their keys so that scanners can find them. */
const ISSUED_KEY = new RegExp(
  [
    /sk-[\w-]{16,}/,
    /(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|gsk|hf|npm)_\w{20,}/,
    /(?:glpat|xox[abprs]|xai|pplx|tvly|nvapi|pypi)-[\w-]{20,}/,
    /(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
    /(?:LTAI[A-Za-z0-9]{12,26}|AKID[A-Za-z0-9]{32})\b/,
    /(?:AIza|ya29\.)[\w-]{30,}/,
    /eyJ[\w-]{8,}(?:\.[\w-]{8,}\.[\w-]*)?/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);
/** A letter or digit before a key makes it the end of a word, unless it closes an escape such as \n or %20. */
const ENDS_IN_WORD = /(?<!\\|%[\dA-F])[A-Za-z0-9]$/;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
const PRIVATE_KEY_BODY = /[\w\s+/=\\:,]*(?:-(?!-)[\w\s+/=\\:,]*){0,8}(?:-----END [A-Z ]{1,40}-----)?/y;
const URL_PASSWORD = /:\/\/[^\s:/@"]{0,64}:([^\s/@"]{3,128})(?=@)/g;

const SECRET_NAME = "(?:(?:api|access|secret|private|app|account)[_ -]?key|secret|token|passw(?:or)?d|密钥|令牌)";
const SECRET_VALUE = String.raw`[\w+/~-][\w+/~.-]{10,}[\w+/~-]={0,2}`;
const LABELLED = new RegExp(
  String.raw`(?:${SECRET_NAME}\\{0,3}["']? {0,3}[:=：] {0,3}\\{0,3}["']?|bearer |authorization["']?: ?["']?(?:basic|token) )(${SECRET_VALUE})`,
  "gi",
);
const SECRET_FIELD = new RegExp(`${SECRET_NAME}$`, "i");
const WHOLE_VALUE = new RegExp(`^(?:Basic |Token )?${SECRET_VALUE}$`);
/** The model has to pass these on, and they open nothing. */
const HARMLESS_TOKEN = /(?:page|paging|next|prev|continuation|cursor|sync|resume|idempotency|client)[_ -]?token/i;

export const findSecrets: Finder = (text, path, spans) => {
  if (text.length < SHORTEST_SECRET) return;
  if (isSecretField(path.at(-1) ?? "") && WHOLE_VALUE.test(text) && looksRandom(text)) {
    spans.push({ start: 0, end: text.length, kind: KIND });
  }
  eachMatch(ISSUED_KEY, text, (match) => {
    const [key] = match;
    if (ENDS_IN_WORD.test(text.slice(Math.max(0, match.index - 3), match.index))) return;
    if (key.startsWith("eyJ") ? key.includes(".") : !isPhrase(key)) spans.push(spanOf(match, KIND));
  });
  eachMatch(LABELLED, text, (match) => {
    const [, value = ""] = match;
    if (!looksRandom(value) || HARMLESS_TOKEN.test(text.slice(Math.max(0, match.index - 13), match.index + 5))) return;
    spans.push(spanOf(match, KIND, value.length));
  });
  eachMatch(URL_PASSWORD, text, (match) => {
    const [, password = ""] = match;
    if (!/^(?:[$<{*]|pass(?:word)?$)/i.test(password)) spans.push(spanOf(match, "password", password.length));
  });
  eachMatch(PRIVATE_KEY, text, (match) => {
    PRIVATE_KEY_BODY.lastIndex = PRIVATE_KEY.lastIndex;
    const body = PRIVATE_KEY_BODY.exec(text)?.[0].trimEnd() ?? "";
    PRIVATE_KEY.lastIndex += body.length;
    if (/[\w+/]{16}/.test(body)) spans.push({ start: match.index, end: PRIVATE_KEY.lastIndex, kind: "private_key" });
  });
};

function isSecretField(key: string): boolean {
  const name = key.slice(-32);
  return (SECRET_FIELD.test(name) && !HARMLESS_TOKEN.test(name)) || name.toLowerCase() === "authorization";
}

/** Words joined by dashes or underscores, as in "sk-learn-getting-started" or "hf_hub_download_with_retry". */
function isPhrase(text: string): boolean {
  return !/[A-Z\d]|[a-z]{16}/.test(text);
}

/** Tells a key from what else follows `token =` in code: a name, a path to a setting, a number, an address. */
function looksRandom(value: string): boolean {
  if (/^(?:0x[\da-f]{40}$|process\.|os\.|self\.|this\.|\.{0,2}\/[a-z]+\/)/i.test(value)) return false;
  if (/\d/.test(value)) return /[A-Za-z]/.test(value) && !/^[A-Za-z_.]+\d{1,3}$/.test(value);
  return (value.slice(0, 64).match(/[a-z][A-Z]{2}/g)?.length ?? 0) >= 2;
}
