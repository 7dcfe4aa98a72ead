import type { Json, JsonSchema, Validation } from "../../core/index.ts";
import { sameJson } from "../../core/index.ts";
import { inexactNumber } from "../corrections.ts";
import { conform } from "./conform.ts";
import { parseJson } from "./parse.ts";
import { attempt, Scanner, Unreadable } from "./scanner.ts";

/** Brackets that are tried in one reply. More than this is no answer with a few words around it. */
const MAX_OPENINGS = 200;

export type AnswerCheck = (value: Json) => Promise<Validation<unknown>>;

/** A final answer that should be JSON: all of the text, or else the one value in it that fits the schema. */
export async function readAnswer(text: string, schema: JsonSchema, check: AnswerCheck): Promise<Validation<Json>> {
  const whole = parseJson(text);
  const values = whole instanceof Unreadable ? valuesIn(text) : [whole.value];
  if (values instanceof Unreadable) return unreadable(values);
  const fitting: Json[] = [];
  let nearest: { readonly size: number; readonly problem: string } | undefined;
  for (const given of values) {
    const { value, inexact } = conform(given, schema);
    const checked = inexact
      ? { ok: false, problem: `${inexactNumber(inexact)}.` }
      : await check(structuredClone(value));
    if ("problem" in checked) {
      const size = JSON.stringify(value).length;
      if (size > (nearest?.size ?? 0)) nearest = { size, problem: checked.problem };
    } else if (!fitting.some((known) => sameJson(known, value))) fitting.push(value);
  }
  if (fitting.length > 1)
    return { ok: false, problem: `The answer holds ${fitting.length} values that fit. Give one.` };
  const [value] = fitting;
  // A small value may fit by chance, as the `{}` or `[1]` of a sentence does, beside the answer that was meant.
  if (value !== undefined && !(nearest && isSlight(value))) return { ok: true, value };
  return nearest ? { ok: false, problem: nearest.problem } : unreadable(whole as Unreadable);
}

function isSlight(value: Json): boolean {
  return JSON.stringify(value).length <= "[10]".length;
}

function unreadable({ kind, detail }: Unreadable): Validation<never> {
  return { ok: false, problem: `The answer is ${kind === "limit" ? "" : "not valid JSON: "}${detail}.` };
}

/** The outermost objects and arrays in prose, and what stands alone in a fenced block. */
function valuesIn(text: string): Json[] | Unreadable {
  const values: Json[] = [];
  const opening = /[{[]|^```[\w-]{0,20}[ \t]{0,8}\r?\n(?=["\dtfn-][^\n]{0,2000}\n```)/gm;
  let openings = 0;
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    if (++openings > MAX_OPENINGS) return new Unreadable("malformed", "there is too much text around it");
    const isFence = found[0].length > 1;
    const scanner = new Scanner(text, isFence ? opening.lastIndex : found.index);
    const value = attempt(() => scanner.value());
    if (value instanceof Unreadable) {
      // What starts as JSON and breaks is the answer, and a piece of it must not pass for the whole.
      if (
        value.kind === "limit" ||
        /^[{[]\s*["'{[]|^\{\s*\w+\s*:\s*["'\d{[]/.test(text.slice(found.index, found.index + 80))
      )
        return value;
    } else if (!isFence || /^\s*\n```/.test(text.slice(scanner.at, scanner.at + 12))) {
      // Brackets that touch a word are an index or a footnote, as in `rows[0]`.
      if (!(found[0] === "[" && /\w/.test(text.charAt(found.index - 1)))) values.push(value);
      opening.lastIndex = scanner.at;
    }
  }
  return values;
}
