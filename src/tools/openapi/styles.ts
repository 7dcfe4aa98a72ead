import { isJsonObject, type Json } from "../../core/index.ts";

/** How OpenAPI says that a value is written in a path, query, header, cookie or form. */
export interface Style {
  readonly style: string;
  readonly explode: boolean;
  /** The value is written whole as JSON, in place of any style. */
  readonly asJson?: boolean;
}

export type Pair = readonly [name: string, value: string];
type Encode = (text: string) => string;

const DELIMITERS: Readonly<Record<string, string>> = { spaceDelimited: " ", pipeDelimited: "|" };

function textOf(value: Json | undefined): string {
  return typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");
}

/** A list's items, or an object's names and values in turn. */
function itemsOf(value: Json): string[] {
  return (isJsonObject(value) ? Object.entries(value).flat() : [value].flat()).map(textOf);
}

/** For the styles of a path or a header: simple, label and matrix. */
export function styledText(name: string, given: Json, { style, explode, asJson }: Style, encode: Encode): string {
  const value = asJson ? JSON.stringify(given) : given;
  const label = style === "matrix" ? `${encode(name)}=` : "";
  const pieces =
    explode && isJsonObject(value)
      ? Object.entries(value).map(([key, each]) => `${encode(key)}=${encode(textOf(each))}`)
      : explode
        ? itemsOf(value).map((item) => label + encode(item))
        : [label + itemsOf(value).map(encode).join(",")];
  const mark = style === "matrix" ? ";" : style === "label" ? "." : "";
  return mark + pieces.join(mark || ",");
}

/** For the styles of a query, a cookie or a form. The values come back encoded, and the names do not. */
export function styledPairs(name: string, value: Json, { style, explode, asJson }: Style, encode: Encode): Pair[] {
  if (asJson) return [[name, encode(JSON.stringify(value))]];
  if (style === "deepObject") return nested(name, value, encode);
  if (explode && isJsonObject(value)) {
    return Object.entries(value).flatMap(([key, each]) =>
      [each].flat().map((item): Pair => [key, encode(textOf(item))]),
    );
  }
  const items = itemsOf(value).map(encode);
  if (explode) return items.map((item) => [name, item]);
  const delimiter = DELIMITERS[style];
  return [[name, items.join(delimiter ? encode(delimiter) : ",")]];
}

function nested(name: string, value: Json | undefined, encode: Encode): Pair[] {
  if (typeof value !== "object" || value === null) return [[name, encode(textOf(value))]];
  return Object.entries(value).flatMap(([key, each]) => nested(`${name}[${key}]`, each, encode));
}

export function joinPairs(pairs: readonly Pair[], separator = "&"): string {
  return pairs.map(([name, value]) => `${encodeURIComponent(name)}=${value}`).join(separator);
}
