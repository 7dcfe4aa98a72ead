import { type Attachment, cloneJson, type JournalEvent, type Json, sliceText } from "../../core/index.ts";
import { LONGEST_TEXT } from "../../memory/entries.ts";
import type { ExportedMemory } from "../../memory/transfer.ts";
import { createRedactor, joinRedactors, type Redactor, Vault } from "../../safety/index.ts";
import { ofType } from "../history.ts";

/** Members whose values the journal's own order and shape depend on. */
const STRUCTURE =
  /^(?:id|\w+Id|\w+At|type|kind|status|code|cause|tool|name|agent|model|effect|approval|approver|protocol|strategy|changed|remember|writtenBy|from|edited|ofRun|copyOf|limits|outcome|note|uses|requires|to|owner|handsTo|mediaType)$/u;
/** Members that hold any JSON, in which no name is the journal's. So does `input`, unless it is a task's list of parts. */
const FREE = /^(?:context|data|display|validated|providerData|output|value|result|facts)$/u;
/** Only a number this long can be a card's or an ID's. */
const LONG_NUMBER = 1e13;

const SECRET_NAME = /token|secret|key|auth|pass|pwd|session|cookie|credential|jwt|signature|\b(?:pin|otp|sid)\b/iu;
const TOKEN = /^(?:[!-~]{16,}|(?=.*\d)(?=.*[a-z])[!-~]{8,})$/iu;
/** A setting such as "zh-CN", "gold" or 42. */
const PLAIN = /^(?:\D{0,7}|[\d.]{1,5})$/u;

const PART_OF_A_VALUE = "[REDACTED_VALUE_0]";
const HEAD_CHARS = 12;
const LONG_WORD = /[\w+/-]{12,}/gu;
/** Bounds the work for each word, where thousands of ids begin alike. */
const MOST_WITH_ONE_HEAD = 16;
/** A list of writes cuts their arguments short, and the whole of a key may stand only in another thread. */
const CUT_TOKEN = /(?<![\w-])(?=[\w-]*\d)[\w-]{12,}(?=…)/gu;

/** No rule can look into a file, and the model never read it. */
const LEFT_OUT = { mediaType: "text/plain", data: btoa("This file was left out of an export without secrets.") };

type Holder = Record<string, unknown>;

/** A string, a number or a member's name, and the name that labels it. */
interface Place {
  readonly holder: Holder;
  readonly key: string;
  readonly label: string;
  readonly isName?: boolean;
}

/** The values that were erased. An error may quote the beginning of one, which no rule would know. */
class Found extends Vault {
  readonly #byHead = new Map<string, string[]>();

  override placeholderFor(value: string, kind: string): string {
    const head = value.slice(0, HEAD_CHARS);
    const known = this.#byHead.get(head) ?? [];
    if (value.length > HEAD_CHARS && known.length < MOST_WITH_ONE_HEAD && !known.includes(value)) {
      this.#byHead.set(head, [...known, value]);
    }
    return super.placeholderFor(value, kind);
  }

  withoutBeginnings(text: string): string {
    if (this.#byHead.size === 0) return text;
    const begins = (word: string): boolean =>
      this.#byHead.get(word.slice(0, HEAD_CHARS))?.some((value) => value.startsWith(word)) === true;
    return text.replace(LONG_WORD, (word) => (begins(word) ? PART_OF_A_VALUE : word));
  }
}

/** Removes secrets for good from what is exported. A value that is found once is removed from all that follows too. */
export class Eraser {
  readonly #redactor: Redactor;
  readonly #found = new Found();

  /** The built-in rules apply even for an agent that has switched them off. */
  constructor(redactor?: Redactor) {
    const builtIn = createRedactor(undefined, []);
    this.#redactor = redactor ? joinRedactors(builtIn, redactor) : builtIn;
    this.#found.seal();
  }

  events(given: readonly JournalEvent[]): JournalEvent[] {
    const events = given.map((event) => cloneJson(event as unknown as Json) as unknown as JournalEvent);
    const instructions = ofType(events, "agent.configured").map(({ config }) => config.instructions);
    for (const started of ofType(events, "run.started")) this.#eraseContext(started, instructions);
    // A masked form shows a person part of the value.
    const askers = [...events, ...ofType(events, "tool.suspended").flatMap(({ pending = [] }) => pending)];
    for (const each of askers) Reflect.deleteProperty(each, "masked");
    // A guess at a weak key could be checked against it.
    for (const { config } of ofType(events, "agent.configured")) {
      for (const model of config.models) Reflect.deleteProperty(model, "keyProof");
    }
    for (const { control } of ofType(events, "step.started")) Reflect.deleteProperty(control?.model ?? {}, "keyProof");
    // So could a guess at an erased value be against a request's checksum.
    const unreadable = ofType(events, "model.unreadable").map(({ reply }) => reply);
    for (const { sent } of [...ofType(events, "model.replied"), ...ofType(events, "model.failed"), ...unreadable])
      Reflect.deleteProperty(sent ?? {}, "checksum");
    for (const { observation } of [...ofType(events, "tool.finished"), ...ofType(events, "tool.reported")]) {
      for (const file of (observation.ok && observation.attachments) || [])
        if (!isImage(file)) Object.assign(file, LEFT_OUT);
    }
    this.#erase(events);
    for (const event of events) eraseCutTokens(event);
    return events;
  }

  memory(given: ExportedMemory): ExportedMemory {
    const content = { text: given.text, topic: given.topic };
    this.#erase(content);
    // A placeholder can be longer than what it hides.
    return { ...given, ...content, text: sliceText(content.text, 0, LONGEST_TEXT) };
  }

  /** No rule knows what a program's own token looks like, so all goes but plain settings and what the model was told. */
  #eraseContext(started: JournalEvent<"run.started">, instructions: readonly string[]): void {
    for (const { holder, key, label, isName } of placesIn(started, "context")) {
      if (isName) continue;
      const text = String(holder[key]);
      const secrets = SECRET_NAME.test(label) ? [text] : [];
      secrets.push(...text.split(/[\s;,]+/u).filter((word) => TOKEN.test(word)));
      for (const secret of secrets) this.#found.placeholderFor(secret, "context");
      if (secrets.length === 0 && (PLAIN.test(text) || instructions.some((each) => each.includes(text)))) continue;
      holder[key] = "[REDACTED_CONTEXT_0]";
    }
  }

  #erase(value: object): void {
    const places = [...placesIn(value)].filter(({ holder, key, isName }) => isName || mayBeSecret(holder[key]));
    const labelled = places.map(({ holder, key, label, isName }) => (isName ? key : { [label]: holder[key] }));
    const erased = this.#redactor.redact(labelled as Json, this.#found).value as Json[];
    // Backwards, so that a member's value is changed before its name.
    for (const [index, { holder, key, isName }] of [...places.entries()].reverse()) {
      const now = erased[index];
      if (now === labelled[index]) continue;
      if (!isName) holder[key] = Object.values(now as Holder)[0];
      else {
        holder[String(now)] = holder[key];
        delete holder[key];
      }
    }
    for (const { holder, key, isName } of places) {
      const text = holder[key];
      if (!isName && typeof text === "string") holder[key] = this.#found.withoutBeginnings(text);
    }
  }
}

function isImage({ mediaType }: Attachment): boolean {
  return /^image\/(?:png|jpeg|gif|webp)$/.test(mediaType);
}

function eraseCutTokens(event: JournalEvent): void {
  if (event.type !== "tool.finished" && event.type !== "tool.suspended") return;
  const erased = (text: string): string => text.replace(CUT_TOKEN, PART_OF_A_VALUE);
  for (const write of event.writes ?? []) Object.assign(write, { input: erased(write.input) });
  if (event.type === "tool.suspended" || event.observation.ok) return;
  Object.assign(event.observation, { error: erased(event.observation.error) });
}

/** An attachment's bytes are no text. The name of a file, or of what `waitFor` waits for, may hold a value. */
function isStructure({ type, mediaType }: Holder, key: string): boolean {
  if (key === "data" && mediaType !== undefined) return true;
  return (
    STRUCTURE.test(key) &&
    !(key === "name" && (type === "input.requested" || type === "input" || mediaType !== undefined))
  );
}

function mayBeSecret(value: unknown): boolean {
  return typeof value === "number" ? value >= LONG_NUMBER : !String(value).startsWith("data:image/");
}

/** With a list of its own in place of recursion, since a stored value may be nested thousands deep. */
function* placesIn(value: object, only?: string): Generator<Place> {
  const pending = [{ holder: value as Holder, label: "", isFree: false }];
  for (const { holder, label: outer, isFree } of pending) {
    const isList = Array.isArray(holder);
    for (const [key, item] of Object.entries(holder)) {
      if (holder === value && only !== undefined && key !== only) continue;
      if (!isFree && isStructure(holder, key)) continue;
      const label = isList || (only !== undefined && SECRET_NAME.test(outer)) ? outer : key;
      if (isFree && !isList) yield { holder, key, label, isName: true };
      if (typeof item === "string" || typeof item === "number") yield { holder, key, label };
      if (typeof item !== "object" || item === null) continue;
      const opens = FREE.test(key) || (key === "input" && !Array.isArray(item));
      pending.push({ holder: item as Holder, label, isFree: isFree || opens });
    }
  }
}
