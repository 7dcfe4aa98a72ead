import { eachMatch, type Finder, matchAt } from "./finder.ts";
import { anyValueAfter, type Certainty, isVariable, SHORTEST_VALUE, valueAfter } from "./named-value.ts";
import { isLabel, isStandIn, looksChosen, looksRandom } from "./secret-values.ts";
import { tableUnder } from "./table-cells.ts";

const PASSWORD_NAME = "pass(?:w(?:or)?d|phrase|code)?|pwd|(?<![a-z\\d])(?:pw|psk)|密码|口令";
const KEY_NAME =
  "(?:api|access|secret|private|app|account|auth|encryption|signing|master)[_ -]?key(?:_base)?|secret|token|密钥|令牌";
const NAME_END = String.raw`(?:(${PASSWORD_NAME})|${KEY_NAME})(?:_?\d{1,2}|_(?:prod|production|dev|test|staging|stage|qa|uat|live|local|old|new|r[ow]|readonly|db|admin|root))?`;
const NAME = new RegExp(String.raw`${NAME_END}(?![\w-])`, "gi");
const WHOLE_NAME = new RegExp(`${NAME_END}$`, "i");
/** The rest of the name, which may follow a line break that is escaped inside JSON. */
const NAME_START = /(?<=((?<!\\)[\w.-]{0,60}))/y;
/** Tokens of these kinds are not credentials, and the model has to pass them on. */
const HARMLESS_TOKEN =
  /(?:page|paging|next|prev|continuation|cursor|sync|resume|idempotency|request|client)[_ -]?token$/i;
/** "pass" and "pwd" also mean a round of work and a folder. After these words they do not. */
const ACCOUNT =
  /(?:db|database|sql|pg|postgres|redis|mongo|mq|smtp|mail|ftp|ssh|ldap|auth|admin|root|user|login|key|store|require|default|wifi)[_.-]?(?:pass|pwd?)/i;
const FOLDER_VARIABLE = /^(?:(?:\w+\.)*env\.)?(?:OLD)?PWD$/;
const ABSOLUTE_PATH = /^(?:\/|[A-Za-z]:[\\/])/;
const LOOK_BACK = 120;
/** Telling code from settings is slow. Where names stand this densely, all are taken for settings. */
const CROWDED = { names: 16, characters: 256, gap: 32 };
const ENDS_CELL = /"? {0,40}[,\t|;\r\n]/y;
const REST_OF_LINE = /[^\r\n]*/y;

/** The values of names such as `DB_PASSWORD` and `apiKey`, in JSON, settings, code, commands, tables and prose. */
export const findNamedSecrets: Finder = (text, path, spans, range) => {
  const key = path.at(-1)?.slice(-64);
  if (key) {
    const name = key.toLowerCase() === "authorization" ? "token" : key;
    const kind = WHOLE_NAME.test(name) && kindOf(name, text.replace(/^(?:Basic|Token) /, ""), "setting", "");
    if (kind) return void spans.push({ start: 0, end: text.length, kind });
  }
  let tableEnd = 0;
  let stretch = { end: 0, names: 0 };
  eachMatch(NAME, text, range, ({ index, 0: ending }) => {
    const nameEnd = index + ending.length;
    if (index >= tableEnd && matchAt(ENDS_CELL, text, nameEnd)) {
      tableEnd = nameEnd + (matchAt(REST_OF_LINE, text, nameEnd)?.[0].length ?? 0);
      for (const { heading, start, end } of tableUnder(text, nameEnd)) {
        const kind = kindOf(heading, text.slice(start, end), "setting", "");
        if (kind) spans.push({ start, end, kind });
        tableEnd = end;
      }
    }
    if (index >= stretch.end) stretch = { end: index + CROWDED.characters, names: 0 };
    const start = matchAt(NAME_START, text, index)?.[1] ?? "";
    const name = start + ending;
    const before = text.slice(Math.max(0, index - LOOK_BACK), index - start.length);
    const value =
      stretch.names++ < CROWDED.names
        ? valueAfter(text, nameEnd, name, before.slice(before.lastIndexOf("\n") + 1))
        : anyValueAfter(text, nameEnd);
    const kind = value && kindOf(name, text.slice(value.start, value.end), value.certainty, before);
    if (kind) {
      spans.push({ start: value.start, end: value.end, kind });
      NAME.lastIndex = value.end;
    }
    if (stretch.names > CROWDED.names) stretch.end = NAME.lastIndex + CROWDED.gap;
  });
};

/** The kind of secret that a name's value is, if it is one. `before` is the text that leads up to the name. */
function kindOf(name: string, value: string, certainty: Certainty, before: string): string | undefined {
  const named = WHOLE_NAME.exec(name);
  if (!named || HARMLESS_TOKEN.test(name) || value.length < SHORTEST_VALUE) return undefined;
  // A shell's working folder. After a semicolon it is a part of a connection string.
  if (FOLDER_VARIABLE.test(name) && ABSOLUTE_PATH.test(value) && !/; ?$/.test(before)) return undefined;
  const word = named[1];
  if ((word === undefined && !isKey(name, value, certainty)) || isStandIn(value) || repeats(name, value))
    return undefined;
  if (word === undefined) return "api_key";
  if (!/^(?:pass|pwd?|psk)$/i.test(word) || ACCOUNT.test(name))
    return isPassword(value, certainty) ? "password" : undefined;
  // Two letters turn up by chance in encoded data, mostly in mixed case or before a digit.
  if (/[a-z]pass|[A-Z]PASS|^(?:Pw|pW)$|^[pP][wW]\d/.test(name)) return undefined;
  const isLogin = name === word && /user|uid|login/i.test(before);
  return isPassword(value, isLogin ? certainty : "doubtful") ? "password" : undefined;
}

/** A constant that spells its own name, as in `RESET_PASSWORD = "reset_password"`. */
function repeats(name: string, value: string): boolean {
  const lastWords = /^(?:[a-z]+[._-]){0,12}?([a-z]+[._-][a-z]+|[a-z]+(?:[A-Z][a-z]+)+)$/.exec(value)?.[1];
  const letters = (text: string): string => text.replace(/[._-]/g, "").toLowerCase();
  return lastWords !== undefined && letters(name).endsWith(letters(lastWords));
}

function isKey(name: string, value: string, certainty: Certainty): boolean {
  if (/^[!-~]{12,}$/.test(value) && looksRandom(value) && !/^\W*\w+\(|\\/.test(value)) return true;
  if (certainty === "setting" && isVariable(name)) return /^\S{8,}$/.test(value);
  return /secret/i.test(name) && looksChosen(value);
}

function isPassword(value: string, certainty: Certainty): boolean {
  if (looksChosen(value)) return true;
  const isMessage = /\s/.test(value) && /pass ?w(?:or)?d/i.test(value);
  if (certainty === "doubtful" || isMessage || !/[!-~]/.test(value)) return false;
  if (certainty === "setting" || /^(?:[a-z]+ ){3,7}[a-z]+$/.test(value)) return true;
  // With spaces or accents it is a form's label or message.
  return !isLabel(value) && !/[^!-~]/.test(value);
}
