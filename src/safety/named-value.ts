import { closingQuote, matchAt } from "./finder.ts";
import { looksRandom } from "./secret-values.ts";

/**
 * How sure the syntax makes it that a value is a secret. In a `setting` whatever stands is the value. A `literal` may also be a label or a message.
 * In a `doubtful` place only a value that looks like a secret is one.
 */
export type Certainty = "setting" | "literal" | "doubtful";

export interface NamedValue {
  readonly start: number;
  readonly end: number;
  readonly certainty: Certainty;
}

export const SHORTEST_VALUE = 3;

export function isVariable(name: string): boolean {
  return /(?:^|\.)[A-Z][A-Z\d_]*$/.test(name);
}

const NAME_CLOSER = String.raw`(?:\\{0,7}["'\x60]\]?|\*\*)?`;
const TYPE = "(?::? (?:str|string|String|&str|SecretStr)(?= =))?";
const ASSIGNMENT = new RegExp(
  String.raw`${NAME_CLOSER}${TYPE}([ \t]{0,40})(={2,3}|!==?|:=|=>|\?=|:-|[:=：])(?:\*\*(?= ))?([ \t]{0,40})`,
  "y",
);
/** `name: DB_PASSWORD` above `value: …`, and `key="Password" value="…"`. */
const VALUE_MEMBER = /\\?["']?,?\s{1,60}\\?["']?value\\?["']?(?:: ?|=)/iy;
const NEXT_ARGUMENT = /["'], ?(?=["'])/y;
const FALLBACK = /(?:["'][\])])? (?:\|\||\?\?|or) (?=["'])/y;
const ELEMENT = /"?>(?=([^<>\n]{1,200})<\/)/y;
const SAID = / is:? |(?:是|为|改为|设为)[:：]? ?/y;

/** Where the value stands that the text gives to the name which ends at `at`. `line` is its line up to the name. */
export function valueAfter(text: string, at: number, name: string, line: string): NamedValue | undefined {
  const assignment = matchAt(ASSIGNMENT, text, at);
  if (assignment) return assigned(text, assignment, name, line);
  const follows = (pattern: RegExp): boolean => matchAt(pattern, text, at) !== null;
  const ofVariable = isVariable(name) ? "literal" : "doubtful";
  if (follows(VALUE_MEMBER) && /(?:name|key)\W{1,5}$/i.test(line)) {
    return quoted(text, VALUE_MEMBER.lastIndex, "literal") ?? unquoted(text, VALUE_MEMBER.lastIndex, "setting");
  }
  const element = matchAt(ELEMENT, text, at)?.[1];
  if (element && /<(?:\w+:)?$|name="$/.test(line)) {
    return { start: ELEMENT.lastIndex, end: ELEMENT.lastIndex + element.length, certainty: "literal" };
  }
  // As in `define("DB_PASSWORD", "…")`, `env.DB_PASSWORD || "…"` and `setPassword("…")`.
  if (follows(NEXT_ARGUMENT) && /\(["']$/.test(line)) return quoted(text, NEXT_ARGUMENT.lastIndex, ofVariable);
  if (follows(FALLBACK)) return quoted(text, FALLBACK.lastIndex, ofVariable);
  if (text[at] === "(")
    return /(?:^|\.)(?:set|with|pass)\w+$/i.test(name) ? quoted(text, at + 1, "doubtful") : undefined;
  if (follows(SAID)) {
    const certainty = text[at] === " " ? "doubtful" : "literal";
    return quoted(text, SAID.lastIndex, certainty) ?? token(text, SAID.lastIndex, IN_PROSE, certainty);
  }
  if (text[at] !== " ") return undefined;
  if (text[at + 1] === "'")
    return quoted(text, at + 1, /^-|sshpass/.test(name) || /\b(?:user|role) /i.test(line) ? "literal" : "doubtful");
  if (/密码$|口令$/.test(name)) return token(text, at + 1, IN_PROSE, "doubtful");
  // A flag, and the lines of redis.conf, a Dockerfile and .netrc.
  if (!/^(?:--\w|requirepass$)/.test(name) && !/(?:^ENV|\blogin \S{1,64}) $/.test(line)) return undefined;
  const isProse = /^ [a-z]+ [a-z]/.test(text.slice(at, at + 30));
  return quoted(text, at + 1, "literal") ?? token(text, at + 1, WORD, isProse ? "doubtful" : "literal");
}

/** As `valueAfter`, but quick: whatever is assigned or said, with no look at the text around it. */
export function anyValueAfter(text: string, at: number): NamedValue | undefined {
  const sign = [ASSIGNMENT, SAID].find((pattern) => matchAt(pattern, text, at));
  return sign && (quoted(text, sign.lastIndex, "literal") ?? token(text, sign.lastIndex, WORD, "literal"));
}

const CONNECTION_STRING =
  /\b(?:server|host|source|database|dbname|uid|user(?: ?id)?|AccountName|Endpoint)=[^;\s,(]*[; ] ?$/i;

const SMALL_MEMBER = /!?\d{1,3}[,}]/y;

function assigned(text: string, assignment: RegExpExecArray, name: string, line: string): NamedValue | undefined {
  const [whole, left, sign = "", right] = assignment;
  const start = assignment.index + whole.length;
  // The two branches of `a ? "password" : "text"`, and a case of a switch.
  if (sign === ":" && /(?:\?|\bcase) ?["']?$/.test(line)) return undefined;
  // A part of an ARN or of a cache's key, as in `app:secret:name`.
  if (sign === ":" && !right && line.endsWith(":")) return undefined;
  // A flag or an enum's member in minified code, as in `{NO_PASSWORD:2},next=5`.
  if (sign === ":" && !right && /[{,]$/.test(line) && matchAt(SMALL_MEMBER, text, start)) return undefined;
  if (sign.includes("==") || sign === "!=") return quoted(text, start, "doubtful");
  const isTight = (sign === "=" || sign === ":-") && !left && !right;
  const isShouted = isVariable(name) && !name.includes(".");
  const isSetting = isShouted && (isTight ? /(?:^|[\s"'{+-]|\\n)$/.test(line) : sign === ":" && !isCode(text, start));
  const certainty = isSetting ? "setting" : "literal";
  if (matchAt(QUOTE, text, start)) return quoted(text, start, isTight ? certainty : "literal");
  if (sign === "：") return token(text, start, IN_PROSE, "literal");
  if (isTight) {
    if (line.endsWith("${")) return token(text, start, IN_BRACES, certainty);
    if (/(?:\?|[^&]&|&amp;)$/.test(line)) return unquoted(text, start, certainty, IN_QUERY);
    if (CONNECTION_STRING.test(line)) return unquoted(text, start, certainty, IN_CONNECTION_STRING);
    if (isSetting || name.startsWith("-")) return unquoted(text, start, certainty);
  }
  const value = sign === ":" || sign === "=" ? unquoted(text, start, certainty) : undefined;
  if (!value || value.end - start < SHORTEST_VALUE) return undefined;
  // From here on it is a setting in YAML, a properties file or an INI file, or else a name in code.
  const written = text.slice(start, value.end);
  const isName = NAME_IN_CODE.test(written);
  const inCode = !isSetting && isCode(text, start);
  if (inCode && isName) return undefined;
  const isUnspaced = sign === ":" && !right;
  if (inCode || isUnspaced || !matchAt(LINE_END, text, value.end)) return token(text, start, IN_PROSE, "doubtful");
  const isProperty = isTight && /^[\s+-]*$|\d[:\t] ?$/.test(line);
  if (isSetting || isProperty || !isName || SECTION.test(text.slice(Math.max(0, start - CONTEXT), start))) return value;
  if (/^[a-z]+(?:[A-Z_][a-z]*\d{0,2})+$|^[$@&*!]/.test(written) && !looksRandom(written)) return undefined;
  return sign === "=" ? { ...value, certainty: "doubtful" } : value;
}

const QUOTE = /\\{0,7}["'`“]/y;
const LONGEST_VALUE = 4096;

function quoted(text: string, at: number, certainty: Certainty): NamedValue | undefined {
  const quote = matchAt(QUOTE, text, at)?.[0];
  if (!quote) return undefined;
  // Python's three quotes.
  const start = at + quote.length + (text.startsWith(quote.repeat(3), at) ? 2 * quote.length : 0);
  const rest = text.slice(start, start + LONGEST_VALUE);
  const closer = quote === "“" ? "”" : quote;
  const length = rest.includes(closer) ? closingQuote(rest, 0, closer) : rest.length;
  if (length === rest.length || rest[length] === "\n") return undefined;
  // In `"password=" + value + "&"` the quote ends a string, and what follows it is code.
  const isCodeBetween = /^(?:\s|[,;)\]}]|\+[\w.]+\+$|\.concat\()/.test(rest.slice(0, length));
  return isCodeBetween || /\w/.test(rest.charAt(length + quote.length))
    ? undefined
    : { start, end: start + length, certainty };
}

/** The first characters decide, so the rest of a run is read only when it could be a key's. */
const run = (characters: string): RegExp =>
  new RegExp(String.raw`${characters}{1,128}[\w+/.%-]{0,${LONGEST_VALUE}}={0,2}`, "y");
const WORD = run(String.raw`(?:[^\s"'\x60\\]|\\(?![nrt"'\\]))`);
const IN_QUERY = run(String.raw`[^\s"'\x60\\&;)<>]`);
const IN_CONNECTION_STRING = run(String.raw`[^\s"'\x60\\;]`);
const IN_BRACES = run(String.raw`[^\s"'\x60}]`);
const IN_PROSE = /[!#-&(-_a-~]{1,128}(?<![.,;:)])[\w+/-]{0,4096}/y;

function token(text: string, start: number, pattern: RegExp, certainty: Certainty): NamedValue | undefined {
  return matchAt(pattern, text, start) ? { start, end: pattern.lastIndex, certainty } : undefined;
}

const PATH_IN_CODE = String.raw`[!&*@$]{0,2}[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$#][\w$]*)*`;
const NAME_IN_CODE = new RegExp(`^${PATH_IN_CODE}$`);
/** A name that is called, indexed or joined to another, or anything that leaves a bracket or a list open. */
const EXPRESSION = new RegExp(
  String.raw`^${PATH_IN_CODE}(?:!?[,;)}]+$|[([<][\w$.,:=*+[({-]*(?:[)\]>]|$)|\|\||&&|\?\?|[,;)}]+[\w$.]+[=:,)(])|^[([{]|[,;({[]$|^!?\d*,\w+:`,
);

function unquoted(text: string, start: number, certainty: Certainty, pattern: RegExp = WORD): NamedValue | undefined {
  const value = token(text, start, pattern, certainty);
  const written = text.slice(start, Math.min(value?.end ?? start, start + 200));
  const isMember = /^\D+(?:\.|->|::)/.test(written) && NAME_IN_CODE.test(written);
  if (!isMember && !EXPRESSION.test(written)) return value;
  // A generator draws brackets and dots too.
  const isDrawn = written.length < 100 && /[a-z]/.test(written) && /[A-Z]/.test(written) && looksRandom(written);
  return isDrawn && (certainty === "setting" || !isCode(text, start)) ? value : undefined;
}

/** What may follow a setting's value: the end of the line, a comment, or the end of the string that it is in. */
const LINE_END = /[ \t]{0,80}(?:$|[\r\n]|\\[nr]|(?<=\s)(?:#|\/\/|; ))|\\{0,7}["'](?:$|[\s,\]}])/y;
const SECTION = /^\[[\w .:"-]+\]\r?$/m;
const CONTEXT = 300;
const CODE_ENDING = /(?:\) ?[{:;]|[\w'"\]]\)|[({]|[\w'"];|\w,)\r?$/;
const CODE_OPENING = /^[ \t+-]*(?:def|class|import|from|return|const|let|var|func|fn|function|if) [\w({]/;
const DEFINITION = /^[ \t+-]*(?:class \w+[(:]|(?:async )?def \w+\(|(?:export )?interface \w+ )/;
const MINIFIED = /[;,{]\w+\.\w+[=(]/;

/** Whether the lines around a place are a program's. Comments say nothing, since settings have them too. */
function isCode(text: string, at: number): boolean {
  const lines = text.slice(Math.max(0, at - CONTEXT), at + CONTEXT).split("\n");
  const isOfCode = (line: string): boolean =>
    (CODE_ENDING.test(line.slice(-4)) || CODE_OPENING.test(line) || (line.includes(".") && MINIFIED.test(line))) &&
    !/(?:^|\s)#/.test(line);
  if (lines.some((line) => DEFINITION.test(line))) return true;
  return lines.filter(isOfCode).length >= Math.min(2, lines.length);
}
