import { isJsonObject, type JsonObject } from "../../core/index.ts";

const CURRENCIES = new Set(Intl.supportedValuesOf("currency"));

/**
 * For two arguments that share their choices, as a converter's do: the first is the unit that the task gives its number
 * in, and the second is the other one that it names. A small model mixes the two up, and does not know that yen are JPY.
 */
export function unitsIn(task: string, properties: JsonObject): JsonObject {
  const [from, to, ...more] = Object.entries(properties).flatMap(([name, schema]) =>
    isJsonObject(schema) && Array.isArray(schema.enum) ? [{ name, choices: schema.enum }] : [],
  );
  if (!from || !to || more.length > 0 || from.choices.join() !== to.choices.join()) return {};
  const named = from.choices.filter((choice) => new RegExp(`(?<![a-z])${spellingsOf(String(choice))}`, "i").test(task));
  const [given, ...others] = named.filter((choice) => {
    const unit = spellingsOf(String(choice));
    return new RegExp(String.raw`\d ?(?:(?!in|to|as|for)[a-z]+ )?${unit}|(?=\p{Sc})${unit} ?\d`, "iu").test(task);
  });
  const wanted = named.find((choice) => choice !== given);
  const isClear = given !== undefined && wanted !== undefined && named.length === 2 && others.length === 0;
  return isClear ? { [from.name]: given, [to.name]: wanted } : {};
}

/** As a pattern. A currency's code also stands for its sign, and its name in English and Chinese. */
function spellingsOf(unit: string): string {
  const spellings = [unit];
  if (CURRENCIES.has(unit)) {
    const nameIn = (language: string): string => new Intl.DisplayNames(language, { type: "currency" }).of(unit) ?? unit;
    const sign = new Intl.NumberFormat("en", { style: "currency", currency: unit }).format(0).replace(/[\d.\s]/g, "");
    spellings.push(sign, nameIn("en").replace(/.* /, ""), nameIn("zh"));
  }
  return `(?:${spellings.map((each) => each.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})s?(?![a-z])`;
}
