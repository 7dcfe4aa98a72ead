/** What a text mentions that an argument or an answer could copy. */

const MAX_PATH_CHARS = 300;
const PATH_CHARACTER = String.raw`[\p{L}\p{N}_.~/\\@+-]`;
const TOKEN = new RegExp(`${PATH_CHARACTER}+`, "gu");
const QUOTED = /(?<![\p{L}\p{N}])["'`“‘]([^"'`“”‘’\n]{1,200})["'`”’]/gu;
const HAS_EXTENSION = /(?:^|[\p{L}\p{N}_)/-])\.[a-z][a-z\d]{0,9}$/iu;
const HAS_FOLDER = /\p{L}{3}\/(?!\p{L}$)|^[.~]*\/\p{L}/u;
const NAME_WITHOUT_EXTENSION = /^(?:[A-Z]{6,}|[A-Z][a-z]+file)$/;
const ABBREVIATION = /^(?:\p{L}\.)+\p{L}$/u;
const ADDRESS = /\bhttps?:\/\/\S+|\b[\w.+-]{1,64}@[a-z][\w-]*\.[\w.]+/gi;
/** Chinese puts no space between a path and the words around it, and a full stop may follow. */
const AROUND_PATH = /^\p{Script=Han}+(?=[a-z]|\.\/)|(?<=\.[a-z\d]{1,9})\p{Script=Han}[^./]*$|\.+$/giu;

const NUMBER = /\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\p{L}\d.])\.\d+/gu;
const IDENTIFIER = /\b[A-Z][A-Za-z]{0,4}-?\d+[A-Z\d]*\b/g;
const NAME =
  /(?<=[\p{Ll},] )\p{Lu}\p{Ll}[\p{L}-]*(?:(?:,| de| del| am| upon)? \p{Lu}\p{Ll}[\p{L}-]*)*(?:'(?!s\b)\p{L}+)?/gu;
const NUMBER_WORD =
  /\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w{3,5}teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|dozen)\b|[二两三四五六七八九十百千万]/i;

export function isPath(text: string): boolean {
  return (HAS_EXTENSION.test(text) && !ABBREVIATION.test(text)) || HAS_FOLDER.test(text);
}

export function extensionOf(path: string): string {
  return /\.\w+$/.exec(path)?.[0].toLowerCase() ?? "";
}

export function pathsIn(text: string): string[] {
  const quoted = Array.from(text.matchAll(QUOTED), ([, inner = ""]) => inner).filter(isPath);
  const unquoted = quoted.reduce((rest, path) => rest.replaceAll(path, " "), text);
  const tokens = (unquoted.replace(ADDRESS, " ").match(TOKEN) ?? [])
    .filter((token) => token.length < MAX_PATH_CHARS)
    .map((token) => token.replace(AROUND_PATH, ""));
  const found = [...quoted, ...tokens.filter(isPath)];
  return [...new Set(found.length > 0 ? found : tokens.filter((token) => NAME_WITHOUT_EXTENSION.test(token)))];
}

export function withoutPaths(text: string): string {
  return pathsIn(text).reduce((rest, path) => rest.replaceAll(path, " "), text);
}

/** In order and with repeats, as written. */
export function numbersIn(text: string): string[] {
  return text.match(NUMBER) ?? [];
}

/** The numbers that could be calculated with: none of a path's or an identifier's. */
export function operandsIn(text: string): string[] {
  return numbersIn(withoutPaths(text).replace(IDENTIFIER, " "));
}

/** Such as INV-204 or Q3. */
export function identifiersIn(text: string): string[] {
  return text.match(IDENTIFIER) ?? [];
}

/** Capitalised words that do not open a sentence, each run of them whole: "Portland, Oregon". */
export function namesIn(text: string): string[] {
  return withoutPaths(text).match(NAME) ?? [];
}

export function prefixOf(identifier: string): string {
  return identifier.replace(/\d.*/, "");
}

export function hasNumberWords(text: string): boolean {
  return NUMBER_WORD.test(text);
}

/** A task with its particulars blanked, so that examples are near it for what it asks, not for what it is about. */
export function shapeOf(task: string): string {
  const blankPath = (text: string, path: string): string => text.replaceAll(path, `file${extensionOf(path)}`);
  return pathsIn(task).reduce(blankPath, task).replace(NUMBER, "7");
}
