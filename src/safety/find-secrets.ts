import { findNamedSecrets } from "./find-named.ts";
import { eachMatch, type Finder, spanOf } from "./finder.ts";
import { isLabel, isStandIn, looksRandom } from "./secret-values.ts";

/** Shapes that issuers give their keys so that scanners can find them. */
const ISSUED_KEY = anyOf("g", [
  /sk-[\w-]{16,}/,
  /(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat)_\w{20,}/,
  /(?:gsk|hf|npm)_[A-Za-z0-9]{20,}/,
  /(?:glpat|xox[abprs]|xai|pplx|tvly|nvapi|pypi)-[\w-]{20,}/,
  /(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
  /(?:LTAI[A-Za-z0-9]{12,26}|AKID[A-Za-z0-9]{32})\b/,
  /(?:AIza|ya29\.|hvs\.)[\w-]{30,}/,
  /eyJ[\w-]{8,}(?:\.[\w-]{8,}\.[\w-]*)?/,
]);
/** A letter or digit before a key makes it the end of a word, unless it closes an escape such as \n or %20. */
const ENDS_IN_WORD = /(?<!\\|%[\dA-F])[A-Za-z0-9]$/;
/** A long run of base64 holds every prefix by chance. */
const IN_BASE64 = /[A-Za-z0-9+/]{40}[+/]$/;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
const PRIVATE_KEY_BODY = /[\w\s+/=\\:,]*(?:-(?!-)[\w\s+/=\\:,]*){0,8}(?:-----END [A-Z ]{1,40}-----)?/y;
const AUTHORIZATION =
  /(?:bearer |authorization\\?["']?[:=,] ?\\?["']?(?:basic|token) )([\w+/~-][\w+/~.-]{10,}[\w+/~-]={0,2})/gi;

const ARGUMENT = String.raw`(?:"([^"\n]{1,128})(?=")|'([^'\n]{1,128})(?=')|([^\s"'\x60-][^\s"'\x60]{0,127}))`;
/** Places that hold a password by their syntax alone. The password is the group that matched, and ends the match. */
const PASSWORD_PLACE = anyOf("gm", [
  /:\/\/[^\s:/@"]{0,64}:([^\s/"]{3,128})(?=@[\w[$<{%])/,
  /@(?:tcp|unix)\((?<=\w:([^\s:"'`]{1,128})@\w+\()/,
  new RegExp(String.raw`\b(?:mysql|mariadb)\w{0,8} (?:[^\n|;]{0,200}? )?-p${ARGUMENT}`),
  new RegExp(
    String.raw`\b(?:sshpass -p ?|redis-cli (?:[^\n|;]{0,200}? )?-a |(?:docker login|mongo\w{0,8}) (?:[^\n|;]{0,200}? )?-p )${ARGUMENT}`,
  ),
  /\bcurl (?:[^\n|;]{0,300}? )?(?:-u ?|--user[ =])["']?[^\s:"']{1,64}:([^\s"'`]{1,128})/,
  /(?:\bIDENTIFIED(?: WITH \w{1,40})? BY|['`] identified(?: with \w{1,40})? by) ["']([^"'\n]{1,128})(?=["'])/,
  // The second of a login's two arguments.
  /(?:\.login|\bauth ?= ?|BasicAuth|NetworkCredential)\((?:"[^"\n]{1,99}"|'[^'\n]{1,99}'|[\w.]{1,60}), ?["']([^"'\s]{3,128})(?=["'])/,
  // A line of .pgpass.
  /^[\w.*-]{1,100}:(?:[56]43\d|\*):[\w*-]{1,63}:[\w*.-]{1,63}:(\S{1,128})(?=\r?$)/,
]);

const SHORTEST_KEY = 12;

/** Keys, tokens and passwords: by their own shape, by their place, or by the name that they are given. */
export const findSecrets: Finder = (text, path, spans, range) => {
  findNamedSecrets(text, path, spans, range);
  if (text.length < SHORTEST_KEY) return;
  eachMatch(ISSUED_KEY, text, range, (match) => {
    const [key] = match;
    const before = text.slice(Math.max(0, match.index - 41), match.index);
    if (ENDS_IN_WORD.test(before) || (/^[A-Z]{4}|^AIza/.test(key) && IN_BASE64.test(before))) return;
    if (key.startsWith("eyJ") ? key.includes(".") : !isPhrase(key)) spans.push(spanOf(match, "api_key"));
  });
  eachMatch(AUTHORIZATION, text, range, (match) => {
    const [, value = ""] = match;
    if (looksRandom(value) && !isStandIn(value)) spans.push(spanOf(match, "api_key", value.length));
  });
  eachMatch(PASSWORD_PLACE, text, range, (match) => {
    const password = match.slice(1).find(Boolean) ?? "";
    // The pattern for `user:password@tcp(` looks back from the address.
    const end = match[0].startsWith("@") ? match.index : match.index + match[0].length;
    if (!isStandIn(password) && !isLabel(password)) spans.push({ start: end - password.length, end, kind: "password" });
  });
  eachMatch(PRIVATE_KEY, text, range, (match) => {
    PRIVATE_KEY_BODY.lastIndex = PRIVATE_KEY.lastIndex;
    const body = PRIVATE_KEY_BODY.exec(text)?.[0].trimEnd() ?? "";
    PRIVATE_KEY.lastIndex += body.length;
    if (/[\w+/]{16}/.test(body)) spans.push({ start: match.index, end: PRIVATE_KEY.lastIndex, kind: "private_key" });
  });
};

function anyOf(flags: string, patterns: readonly RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), flags);
}

/** Words joined by dashes or underscores, as in "sk-learn-getting-started" or "hf_hub_download_with_retry". */
function isPhrase(key: string): boolean {
  return !/[A-Z\d]|[a-z]{16}/.test(key) || isStandIn(key) || key.endsWith("EXAMPLE");
}
