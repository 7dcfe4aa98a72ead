/**
 * Tokenizers cut where the kind of character changes, so text is priced by each character and the one before it.
 * That tells prose from digits, hashes and base64, which a count of words or characters gets wrong severalfold.
 */
const KIND_PATTERNS = [/[aeiouy]/, /[a-z]/, /[A-Z]/, /\d/, /[ \t]/, /[\r\n]/, /[!-~]/];
const CAPITAL = 2;
const BREAK = 5;
const MARK = 6;
const OTHER = 7;

/** Hundredths of a token. A row is the character before; a column is this one, in the order above. */
// biome-ignore format: a table
const PAIR_COST = Uint8Array.of(
    5,   2, 150, 130,   0, 100,  90, 0,
    2,  17, 150, 130,   0, 100,  90, 0,
   10,  30,  35, 130,   0, 100,  90, 0,
  110, 110, 120,  50,   0, 100, 100, 0,
   90,  90, 105, 200,   8,  50, 100, 0,
  100, 100, 100, 100,  80,  10, 100, 0,
   70,  70,  90, 110,   0,  20,  35, 0,
  100, 100, 100, 100,  30,  60, 100, 0,
);

const KINDS = Uint8Array.from({ length: 128 }, (_, code) => {
  const kind = KIND_PATTERNS.findIndex((pattern) => pattern.test(String.fromCharCode(code)));
  return kind < 0 ? OTHER : kind;
});

/** Hundredths of a token for one UTF-16 unit outside printable ASCII. */
function scriptCost(code: number): number {
  if (code >= 0x4e00 && code <= 0x9fff) return 120; // Chinese: from 0.6 in Qwen's tokenizer to 1.2 in GPT-4's
  if (code < 0x370) return 100; // control characters, accented Latin
  if (code < 0x530) return 40; // Greek, Cyrillic
  if (code < 0xe80) return 65; // Hebrew, Arabic, the scripts of India, Thai
  if (code >= 0x1e00 && code < 0x2070) return 100; // Vietnamese, typographic punctuation
  if ((code >= 0x3000 && code < 0x3100) || (code >= 0xac00 && code < 0xd7b0)) return 100; // kana, Hangul
  if (code >= 0xff00 && code < 0xff66) return 100; // full-width forms
  return code >= 0xd800 && code < 0xe000 ? 150 : 250; // half an emoji; symbols and rare scripts, spelt in bytes
}

/** Letters in a row beyond this are no word that a tokenizer knows. */
const LONGEST_WORD = 12;
const UNKNOWN_LETTER_COST = 55;
/** Likewise for marks, unless they repeat, as in a ruled line. */
const LONGEST_OPERATOR = 3;
const UNKNOWN_MARK_COST = 75;

/** Reads until `limit` tokens are used up. */
function read(text: string, limit: number): { readonly tokens: number; readonly chars: number } {
  const most = limit * 100;
  let cost = 0;
  let before = BREAK;
  let letters = 0;
  let marks = 0;
  let chars = 0;
  for (; chars < text.length; chars++) {
    const code = text.charCodeAt(chars);
    const kind = code < 128 ? (KINDS[code] as number) : OTHER;
    letters = kind <= CAPITAL ? letters + 1 : 0;
    marks = kind === MARK && (marks === 0 || code !== text.charCodeAt(chars - 1)) ? marks + 1 : 0;
    let more = kind === OTHER ? scriptCost(code) : (PAIR_COST[before * 8 + kind] as number);
    if (letters > LONGEST_WORD && more < UNKNOWN_LETTER_COST) more = UNKNOWN_LETTER_COST;
    if (marks > LONGEST_OPERATOR) more = UNKNOWN_MARK_COST;
    if (cost + more > most) break;
    cost += more;
    before = kind;
  }
  return { tokens: Math.ceil(cost / 100), chars };
}

/** About how many tokens a text takes. Errs on the high side. */
export function estimateTokens(text: string): number {
  return read(text, Number.POSITIVE_INFINITY).tokens;
}

/** How many leading characters fit in `tokens` by the estimate. Reads no further than that. */
export function estimateChars(text: string, tokens: number): number {
  return read(text, tokens).chars;
}
