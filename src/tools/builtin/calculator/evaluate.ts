import { ToolError } from "../../../core/index.ts";
import { currenciesIn } from "../currency.ts";
import type { Value } from "./numbers.ts";
import * as numbers from "./numbers.ts";

const SPELLINGS: Readonly<Record<string, string>> = {
  "×": "*",
  "·": "*",
  "÷": "/",
  "−": "-",
  "**": "^",
  π: "pi",
  "[": "(",
  "]": ")",
};
const SYNTAX = `Use numbers, + - * / ^ % ! ( ), pi, e and ${[...numbers.FUNCTIONS.keys()].join(", ")}.`;
const TOKEN = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|log(?:10|2)|[a-z]+|\*\*|\S/gu;
const GROUPED = /(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)/g;
const STARTS_OPERAND = /^(?!of$|mod$)[\d.a-z(]/;
const MAX_DEPTH = 100;

function tokenize(expression: string): string[] {
  const text = expression
    .replace(/[⁻⁰¹²³⁴-⁹]+/g, "^($&)")
    .replace(/\d*[¼-¾⅐-⅞]/g, (mixed) => `(${mixed.slice(0, -1) || 0}+${mixed.slice(-1)})`)
    .normalize("NFKC")
    .toLowerCase()
    .replaceAll("⁄", "/")
    .replace(/(?<![a-z])x(?=\s*[\p{Sc}\d.(]| -\d)/gu, "*")
    .replace(/\p{Sc}|\bmath\./gu, "")
    .trim()
    .replace(/^=|[=?][\s?]*$/g, "");
  return (withoutThousands(text).match(TOKEN) ?? []).map((token) =>
    Object.hasOwn(SPELLINGS, token) ? (SPELLINGS[token] as string) : token,
  );
}

/** A comma groups thousands, unless the expression calls a function whose arguments it could be separating. */
function withoutThousands(text: string): string {
  const takesList = [...text.matchAll(/([a-z]+)\s*\(/g)].some(
    ([, name = ""]) => (numbers.FUNCTIONS.get(name)?.[0] ?? 1) > 1,
  );
  if (!takesList) return text.replace(GROUPED, (number) => number.replaceAll(",", ""));
  const grouped = text.match(GROUPED)?.[0];
  if (grouped && /,\s|,0\d/.test(text)) {
    throw new ToolError(`"${grouped}" could be one number or several.`, { hint: "Leave out thousands separators." });
  }
  return text;
}

/** Recursive descent, one method for each level of precedence, from the loosest. */
class Evaluator {
  readonly #tokens: readonly string[];
  #at = 0;
  #depth = 0;

  constructor(expression: string) {
    this.#tokens = tokenize(expression);
  }

  whole(): Value {
    const result = this.#sum();
    if (this.#at < this.#tokens.length) throw this.#unexpected();
    return result;
  }

  #sum(): Value {
    const first = this.#at;
    let total = this.#product();
    const ofPercentages = this.#isPercentage(first);
    for (let sign = this.#take("+", "-"); sign; sign = this.#take("+", "-")) {
      const start = this.#at;
      const term = this.#product();
      if (this.#isPercentage(start) && !ofPercentages && total.top !== total.bottom) {
        throw new ToolError("Adding or subtracting a percentage is ambiguous.", {
          hint: "For 80 raised by 15%, write 80 * (1 + 15%).",
        });
      }
      total = numbers.add(total, sign === "-" ? numbers.negate(term) : term);
    }
    return total;
  }

  #product(): Value {
    let result = this.#signed();
    for (;;) {
      if (this.#take("*", "of")) result = numbers.multiply(result, this.#signed());
      else if (this.#take("/")) result = numbers.divide(result, this.#signed());
      else if (this.#take("%", "mod")) result = numbers.modulo(result, this.#signed());
      else if (["(", "pi", "sqrt"].includes(this.#peek())) result = numbers.multiply(result, this.#signed());
      else return result;
    }
  }

  #signed(): Value {
    if (++this.#depth > MAX_DEPTH) throw new ToolError(`The expression is nested more than ${MAX_DEPTH} deep.`);
    const sign = this.#take("+", "-");
    const result = sign ? this.#signed() : this.#power();
    this.#depth--;
    return sign === "-" ? numbers.negate(result) : result;
  }

  #power(): Value {
    let base = this.#operand();
    if (this.#take("!")) base = numbers.factorial(base);
    if (!STARTS_OPERAND.test(this.#peek(1)) && this.#take("%")) base = numbers.divide(base, numbers.literal("100"));
    return this.#take("^") ? numbers.power(base, this.#signed()) : base;
  }

  #operand(): Value {
    const token = this.#peek();
    if (this.#take("(")) return this.#closed(this.#sum());
    if (this.#take("√")) return numbers.power(this.#operand(), numbers.literal("0.5"));
    const known = /^\.?\d/.test(token) ? numbers.literal(token) : numbers.CONSTANTS.get(token);
    if (known) {
      this.#at++;
      return known;
    }
    const definition = numbers.FUNCTIONS.get(token);
    if (!definition) throw this.#unexpected();
    this.#at++;
    if (!this.#take("(")) throw this.#unexpected();
    const values = [this.#sum()];
    while (this.#take(",")) values.push(this.#sum());
    const [most, apply] = definition;
    if (values.length > most) throw new ToolError(`${token} was given ${values.length} numbers; it takes ${most}.`);
    return apply(...this.#closed(values));
  }

  #closed<Inner>(inner: Inner): Inner {
    if (!this.#take(")")) throw this.#unexpected();
    return inner;
  }

  #isPercentage(start: number): boolean {
    return this.#at === start + 2 && this.#tokens[start + 1] === "%";
  }

  #peek(ahead = 0): string {
    return this.#tokens[this.#at + ahead] ?? "";
  }

  #take(...wanted: string[]): string | undefined {
    return wanted.includes(this.#peek()) ? this.#tokens[this.#at++] : undefined;
  }

  #unexpected(): ToolError {
    const token = this.#peek();
    return new ToolError(token ? `Unexpected "${token}" in the expression.` : "The expression is incomplete.", {
      hint: SYNTAX,
    });
  }
}

export function evaluate(expression: string): Value {
  const currencies = currenciesIn(expression);
  if (currencies.length > 1) {
    throw new ToolError(`The expression mixes currencies: ${currencies.join(" and ")}.`, {
      hint: "Work out each currency by itself. If you have an exchange rate, multiply by it and leave the signs out.",
    });
  }
  return numbers.settled(new Evaluator(expression).whole());
}
