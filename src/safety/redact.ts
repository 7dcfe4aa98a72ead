import { type Json, UsageError } from "../core/index.ts";
import { SECRETS_KEY_VARIABLE } from "./encrypt.ts";
import { fieldFinder, kindOf } from "./find-fields.ts";
import { findBankCards, findEmails, findIdNumbers, findPhones } from "./find-personal.ts";
import { findSecrets } from "./find-secrets.ts";
import { eachMatch, type Finder, spanOf } from "./finder.ts";
import { mapInTurns, type VisitLong } from "./in-turns.ts";
import { mapJson, type Visit } from "./map-json.ts";
import { PLACEHOLDER, PROVIDER_KEY_PLACEHOLDER, type Span, Vault } from "./vault.ts";

/** What is hidden in tool output before it reaches the model, the journal or a log. */
export interface RedactionOptions {
  /** API keys, tokens, private keys and passwords. On by default. */
  readonly apiKeys?: boolean;
  /** Chinese resident ID numbers. On by default. */
  readonly idNumbers?: boolean;
  /** On by default. */
  readonly bankCards?: boolean;
  readonly phones?: boolean;
  readonly emails?: boolean;
  /** Names of fields whose values are hidden, whatever they hold. Case, `_` and `-` make no difference. */
  readonly fields?: readonly string[];
  /** Each match is hidden. The name goes into the placeholder: `staffId` gives `[REDACTED_STAFF_ID_1]`. */
  readonly patterns?: Readonly<Record<string, RegExp>>;
}

export interface Redactor {
  /** A function, so that printing a redactor shows no key. */
  rules(): Rules;
  /** `value` is the same object, and `counts` is absent, when there was nothing to hide. */
  redact(value: Json, vault: Vault): Redacted;
  /** The same for a large value, with pauses in which other work runs. */
  redactInTurns(value: Json, vault: Vault): Promise<Redacted>;
  /** Removes provider keys for good. For errors and logs. */
  scrub(text: string): string;
  /** The same for every string in a value. An untouched value comes back as the same object. */
  scrubJson<Value extends Json>(value: Value): Value;
  /** Hides all that `redact` would, for good. For what is kept outside the thread, such as a memory or an export. */
  erase<Value extends Json>(value: Value): Value;
  /** Where the values that `erase` would hide stand in a text, in order, and with them those that are `known`. */
  locate(text: string, known?: Vault): Span[];
}

interface Redacted {
  readonly value: Json;
  readonly counts?: Record<string, number>;
}

/** One look through a value. */
interface Pass {
  readonly visit: Visit;
  readonly visitLong: VisitLong;
  result(value: Json): Redacted;
}

interface Rules {
  /** Unset when only provider keys are removed. */
  readonly finders?: readonly Finder[];
  readonly keys: readonly string[];
}

const BUILT_IN = {
  apiKeys: { find: findSecrets, byDefault: true },
  idNumbers: { find: findIdNumbers, byDefault: true },
  bankCards: { find: findBankCards, byDefault: true },
  phones: { find: findPhones, byDefault: false },
  emails: { find: findEmails, byDefault: false },
} as const;

/** What people give a local server that wants no key, such as "ollama" or "EMPTY". Redacting it would damage ordinary text. */
const STAND_IN_KEY = /^(?:.{0,5}|[A-Za-z]{6,7}|lm-studio|not-needed)$/;

export function createRedactor(
  options: RedactionOptions | false | undefined,
  providerKeys: readonly string[],
): Redactor {
  const finders = options === false ? undefined : findersFor(options ?? {});
  return redactorOf({ finders, keys: spellingsOf([...providerKeys, process.env[SECRETS_KEY_VARIABLE] ?? ""]) });
}

/** Hides whatever either of the two would. */
export function joinRedactors(left: Redactor, right: Redactor): Redactor {
  const [one, other] = [left.rules(), right.rules()];
  const finders = new Set([...(one.finders ?? []), ...(other.finders ?? [])]);
  const keys = longestFirst([...one.keys, ...other.keys]);
  return redactorOf({ finders: (one.finders ?? other.finders) && [...finders], keys });
}

function redactorOf(rules: Rules): Redactor {
  const { finders, keys } = rules;

  function scrub(text: string, found?: () => void): string {
    let clean = text;
    for (const key of keys) {
      if (!clean.includes(key)) continue;
      clean = clean.replaceAll(key, () => {
        found?.();
        return PROVIDER_KEY_PLACEHOLDER;
      });
    }
    return clean;
  }

  function passWith(vault: Vault): Pass {
    const counts = new Map<string, number>();
    const count = (kind: string): void => void counts.set(kind, (counts.get(kind) ?? 0) + 1);
    const countKey = (): void => count("provider_key");
    // Every row of a table has the same ones.
    const cleanKeys = new Set<string>();
    return {
      visit(leaf, path, isKey) {
        const given = String(leaf);
        if (isKey && cleanKeys.has(given)) return leaf;
        let text = scrub(given, countKey);
        if (finders) {
          vault.reserveLiterals(text);
          const spans = vault.findIn(text);
          for (const find of finders) find(text, isKey ? [] : path, spans);
          if (spans.length > 0) text = hide(text, spans, vault, count);
        }
        if (text !== given) return text;
        if (isKey) cleanKeys.add(given);
        return leaf;
      },
      async visitLong(given, path, ranges) {
        const text = scrub(given, countKey);
        if (!finders) return text;
        vault.reserveLiterals(text);
        const [known, found]: [Span[][], Span[]] = [[], []];
        for await (const range of ranges) {
          known.push(vault.findIn(text, range));
          for (const find of finders) find(text, path, found, range);
        }
        const spans = known.flat().concat(found);
        return spans.length > 0 ? hide(text, spans, vault, count) : text;
      },
      result: (value) => (counts.size > 0 ? { value, counts: Object.fromEntries(counts) } : { value }),
    };
  }

  const isOff = !finders && keys.length === 0;

  const redact: Redactor["redact"] = (value, vault) => {
    if (isOff) return { value };
    const look = ({ visit, result }: Pass): Redacted => result(mapJson(value, visit));
    const known = vault.size;
    const first = look(passWith(vault));
    // A value that a label gave away late in the output may also stand bare earlier in it.
    return vault.size === known ? first : look(passWith(vault));
  };

  return {
    rules: () => rules,
    redact,
    async redactInTurns(value, vault) {
      if (isOff) return { value };
      const look = async ({ visit, visitLong, result }: Pass): Promise<Redacted> =>
        result(await mapInTurns(value, visit, visitLong));
      const known = vault.size;
      const first = await look(passWith(vault));
      return vault.size === known ? first : look(passWith(vault));
    },
    scrub: (text) => scrub(text),
    scrubJson: <Value extends Json>(value: Value) =>
      keys.length > 0 ? (mapJson(value, (leaf) => (typeof leaf === "string" ? scrub(leaf) : leaf)) as Value) : value,
    erase<Value extends Json>(value: Value) {
      const vault = new Vault();
      vault.seal();
      return redact(value, vault).value as Value;
    },
    locate(text, known) {
      const spans: Span[] = [];
      for (const key of keys) {
        for (let at = text.indexOf(key); at >= 0; at = text.indexOf(key, at + key.length))
          spans.push({ start: at, end: at + key.length, kind: "provider_key" });
      }
      for (const find of finders ?? []) find(text, [], spans);
      const vault = new Vault();
      vault.seal();
      for (const { start, end, kind } of spans) vault.placeholderFor(text.slice(start, end), kind);
      return merged([...spans, ...vault.findIn(text), ...(known?.findIn(text) ?? [])]);
    },
  };
}

function spellingsOf(providerKeys: readonly string[]): string[] {
  const keys = providerKeys.map((key) => key.trim().toWellFormed()).filter((key) => !STAND_IN_KEY.test(key));
  return longestFirst(keys.flatMap((key) => [key, encodeURIComponent(key), JSON.stringify(key).slice(1, -1)]));
}

/** In case one key holds another. */
function longestFirst(keys: readonly string[]): string[] {
  return [...new Set(keys)].sort((left, right) => right.length - left.length);
}

function findersFor({ fields = [], patterns = {}, ...switches }: RedactionOptions): Finder[] {
  const unknown = Object.keys(switches).find((name) => !Object.hasOwn(BUILT_IN, name));
  if (unknown) {
    const known = [...Object.keys(BUILT_IN), "fields", "patterns"].join(", ");
    throw new UsageError(`Redaction has no option "${unknown}". It has: ${known}.`);
  }
  if (!Array.isArray(fields) || fields.some((name) => typeof name !== "string" || !/[^_\s-]/.test(name))) {
    throw new UsageError('Redaction\'s "fields" must be a list of field names, such as ["password"].');
  }
  const builtIn = Object.entries(BUILT_IN)
    .filter(([name, { byDefault }]) => switches[name as keyof typeof BUILT_IN] ?? byDefault)
    .map(([, { find }]) => find);
  const custom = Object.entries(patterns).map(([name, pattern]) => patternFinder(name, pattern));
  return [...builtIn, ...custom, ...(fields.length > 0 ? [fieldFinder(fields)] : [])];
}

function patternFinder(name: string, pattern: RegExp): Finder {
  if (!(pattern instanceof RegExp)) {
    throw new UsageError(`The redaction pattern "${name}" must be a RegExp, as in { staffId: /E\\d{6}/ }.`);
  }
  const everywhere = new RegExp(pattern.source, `${pattern.flags.replace(/[gy]/g, "")}g`);
  const kind = kindOf(name);
  return (text, _path, spans, range) => {
    // How far a user's pattern reaches is not known, so it is run once, on the whole text.
    if (!range?.from) eachMatch(everywhere, text, undefined, (match) => spans.push(spanOf(match, kind)));
  };
}

/** Spans that overlap become one, and placeholders already in the text stay, so redacting twice changes nothing. */
function hide(text: string, spans: Span[], vault: Vault, count: (kind: string) => void): string {
  const standing: Span[] = [];
  eachMatch(PLACEHOLDER, text, undefined, (match) => standing.push(spanOf(match, "")));
  let hidden = "";
  let done = 0;
  let next = 0;
  const replace = (start: number, end: number, kind: string): void => {
    if (start >= end) return;
    hidden += text.slice(done, start) + vault.placeholderFor(text.slice(start, end), kind);
    done = end;
    count(kind);
  };
  for (const { start, end, kind } of merged(spans)) {
    let from = start;
    for (let kept = standing[next]; kept && kept.start < end; kept = standing[++next]) {
      replace(from, kept.start, kind);
      from = Math.max(from, kept.end);
      if (kept.end > end) break;
    }
    replace(from, end, kind);
  }
  return hidden + text.slice(done);
}

function merged(spans: Span[]): Span[] {
  const apart: Span[] = [];
  for (const span of spans.sort((left, right) => left.start - right.start || right.end - left.end)) {
    const last = apart.at(-1);
    if (!last || span.start >= last.end) apart.push(span);
    else if (span.end > last.end) apart[apart.length - 1] = { ...last, end: span.end };
  }
  return apart;
}
