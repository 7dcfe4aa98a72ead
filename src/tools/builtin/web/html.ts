import { setImmediate } from "node:timers/promises";
import { Tokenizer } from "htmlparser2";
import { ToolError } from "../../../core/index.ts";

export type Attributes = ReadonlyMap<string, string>;

/** Every `open` gets its `close`, innermost first, however the page nests its tags. */
export interface HtmlReader {
  open(name: string, attributes: Attributes): void;
  close(name: string): void;
  text(text: string): void;
}

const SLICE_CHARS = 8192;
const MAX_DEPTH = 20_000;
const VOID = new Set("area base br col embed frame hr img input link meta param source track wbr".split(" "));
export const BLOCKS: ReadonlySet<string> = new Set(
  `address article aside blockquote caption center dd details dialog div dl dt fieldset figcaption figure footer form
  h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol p pre section summary table title tr ul`.split(/\s+/),
);
/** The elements whose end tag may be left out: what a tag ends, and the containers that it does not reach out of. */
const IMPLIED_ENDS = new Map<string, readonly [ends: string[], within: string[]]>([
  ["td", [["td", "th", "caption"], []]],
  ["th", [["td", "th", "caption"], []]],
  ["tr", [["td", "th", "caption", "tr"], []]],
  ["li", [["li"], ["ul", "ol", "menu"]]],
  ["dt", [["dt", "dd"], ["dl"]]],
  ["dd", [["dt", "dd"], ["dl"]]],
  ["a", [["a"], []]],
]);

/** The open elements. The library's own parser searches and shifts its stack, which makes deep nesting quadratic. */
class OpenElements {
  readonly #reader: HtmlReader;
  readonly #stack: string[] = [];
  readonly #depths = new Map<string, number[]>();

  constructor(reader: HtmlReader) {
    this.#reader = reader;
  }

  start(name: string, attributes: Attributes, selfClosing: boolean): void {
    const [ends = [], within = []] = IMPLIED_ENDS.get(name) ?? [];
    for (const ended of ends) this.end(ended, within);
    if (BLOCKS.has(name)) this.end("p");
    if (this.#stack.length >= MAX_DEPTH) throw new ToolError(`The page nests its tags more than ${MAX_DEPTH} deep.`);
    const depths = this.#depths.get(name) ?? [];
    depths.push(this.#stack.push(name));
    this.#depths.set(name, depths);
    this.#reader.open(name, attributes);
    if (selfClosing || VOID.has(name)) this.end(name);
  }

  /** As in a browser, a stray end tag inside a table does not end anything outside it. */
  end(name: string, within: readonly string[] = []): void {
    const depth = this.#depthOf(name);
    if (depth > 0 && ["table", ...within].every((scope) => this.#depthOf(scope) <= depth)) this.endFrom(depth);
  }

  endFrom(depth: number): void {
    while (this.#stack.length >= depth) {
      const name = this.#stack.pop() as string;
      this.#depths.get(name)?.pop();
      this.#reader.close(name);
    }
  }

  #depthOf(name: string): number {
    return this.#depths.get(name)?.at(-1) ?? 0;
  }
}

/** Takes time in proportion to the page's length, and lets other work run between slices of it. */
export async function readHtml(html: string, reader: HtmlReader, signal: AbortSignal): Promise<void> {
  const elements = new OpenElements(reader);
  const nameAt = (start: number, end: number): string => html.slice(start, end).toLowerCase();
  const ignore = (): void => {};
  let [tag, key, value] = ["", "", ""];
  let attributes = new Map<string, string>();
  const tokenizer = new Tokenizer(
    {},
    {
      onopentagname: (start, end) => {
        tag = nameAt(start, end);
        attributes = new Map();
      },
      onattribname: (start, end) => {
        key = nameAt(start, end);
        value = "";
      },
      onattribdata: (start, end) => {
        value += html.slice(start, end);
      },
      onattribentity: (code) => {
        value += String.fromCodePoint(code);
      },
      onattribend: () => attributes.set(key, value),
      onopentagend: () => elements.start(tag, attributes, false),
      onselfclosingtag: () => elements.start(tag, attributes, true),
      onclosetag: (start, end) => elements.end(nameAt(start, end)),
      ontext: (start, end) => reader.text(html.slice(start, end)),
      ontextentity: (code) => reader.text(String.fromCodePoint(code)),
      onend: () => elements.endFrom(1),
      oncdata: ignore,
      oncomment: ignore,
      ondeclaration: ignore,
      onprocessinginstruction: ignore,
    },
  );
  for (let at = 0; at < html.length; at += SLICE_CHARS) {
    tokenizer.write(html.slice(at, at + SLICE_CHARS));
    await setImmediate();
    signal.throwIfAborted();
  }
  tokenizer.end();
}
