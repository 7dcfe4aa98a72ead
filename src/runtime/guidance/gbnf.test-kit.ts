/** From the places where a match may start, the places where it may end. */
type Matcher = (starts: Set<number>) => Set<number>;

const TOKEN = /"[^"]*"|\[[^\]]*\]|\{\d+,\d+\}|[\w-]+|\S/gu;

/** Whether `text` is a sentence of a grammar in the part of GBNF that the guidance writes. Throws on a malformed one. */
export function accepts(grammar: string, text: string): boolean {
  const characters = [...text];
  const rules = new Map<string, Matcher>();
  const lines = grammar
    .trimEnd()
    .split("\n")
    .map((line) => /^([a-z\d-]+) ::= (.+)$/s.exec(line) ?? fail(line));
  const names = new Set(lines.map(([, name]) => name));

  const character =
    (fits: (found: string) => boolean): Matcher =>
    (starts) =>
      new Set([...starts].flatMap((at) => (at < characters.length && fits(characters[at] ?? "") ? [at + 1] : [])));
  const sequence =
    (items: Matcher[]): Matcher =>
    (starts) =>
      items.reduce((ends, item) => (ends.size > 0 ? item(ends) : ends), starts);
  const either =
    (items: Matcher[]): Matcher =>
    (starts) =>
      new Set(items.flatMap((item) => [...item(starts)]));

  function alternatives(tokens: string[]): Matcher {
    const options: Matcher[][] = [[]];
    for (let token = tokens.shift(); token && token !== ")"; token = tokens.shift()) {
      const items = options.at(-1) ?? [];
      if (token === "|") options.push([]);
      else if (token === "?" || token.startsWith("{")) {
        const [least = 0, most = 1] = token.match(/\d+/g)?.map(Number) ?? [];
        const item = items.pop() ?? fail(token);
        items.push(
          sequence(Array.from({ length: most }, (_, index) => (index < least ? item : either([item, sequence([])])))),
        );
      } else items.push(token === "(" ? alternatives(tokens) : atom(token));
    }
    return either(options.map(sequence));
  }

  function atom(token: string): Matcher {
    if (/^\[./.test(token)) return character((found) => new RegExp(token, "u").test(found));
    if (/^".*"$/s.test(token)) {
      const spelled = token.slice(1, -1).replace(/\\x(..)/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
      return sequence([...spelled].map((wanted) => character((found) => found === wanted)));
    }
    return names.has(token) ? (starts) => (rules.get(token) ?? fail(token))(starts) : fail(token);
  }

  for (const [, name = "", body = ""] of lines) rules.set(name, alternatives(body.match(TOKEN) ?? []));
  return atom("root")(new Set([0])).has(characters.length);
}

function fail(found: string): never {
  throw new Error(`Not GBNF: ${found}`);
}
