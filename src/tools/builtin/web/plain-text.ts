import { ToolError } from "../../../core/index.ts";
import { type Attributes, BLOCKS, type HtmlReader } from "./html.ts";

interface Table {
  row: number;
  column: number;
  /** For each column, the last row that a cell above reaches down to. */
  readonly spannedTo: number[];
}

interface Cell {
  /** Where its line breaks are among the pieces. */
  readonly breaks: number[];
  /** It holds part of a page, not a value, so it keeps its lines. */
  isLayout: boolean;
}

type OnClose = (() => void) | undefined;

const UNSEEN = new Set(["script", "style", "template", "svg", "iframe", "select", "annotation", "annotation-xml"]);
const PARAGRAPH = /^(p|h[1-6]|pre|table|blockquote|hr)$/;
const MATH_SIGNS = new Map([
  ["msup", "^"],
  ["msub", "_"],
  ["mfrac", "/"],
]);
const LONGEST_VALUE = 3000;
const MAX_INDENT = 8;
const MAX_COLUMNS_SPANNED = 50;
const MAX_BASE_CHARS = 2000;

/** Writes a page as text: links in full, 10^6 and H_2O, and each row of a table on one line. */
export class PlainText implements HtmlReader {
  readonly #pieces: string[] = [];
  readonly #closers: OnClose[] = [];
  /** For each open element, the sign that goes before its next child. */
  readonly #signs: (string[] | undefined)[] = [];
  readonly #tables: Table[] = [];
  readonly #cells: Cell[] = [];
  /** The next number of each open list; NaN for bullets. */
  readonly #lists: number[] = [];
  #base: string;
  #room: number;
  #unseen = 0;
  #preformatted = 0;
  /** White space is held back until text follows it. */
  #gap = "";
  #atStart = true;

  /** Refuses to grow past `maxChars`, since a short link or span can stand for a long text. */
  constructor(page: URL, maxChars: number) {
    this.#base = page.href;
    this.#room = maxChars;
  }

  open(name: string, attributes: Attributes): void {
    if (this.#unseen > 0 || UNSEEN.has(name) || (attributes.get("hidden") ?? "until-found") !== "until-found") {
      this.#unseen++;
      return;
    }
    const sign = this.#signs.at(-1)?.shift();
    const mathSign = MATH_SIGNS.get(name);
    const cell = this.#cells.at(-1);
    if (cell && name === "table") cell.isLayout = true;
    this.#breakAround(name);
    this.#signs.push(mathSign ? ["", mathSign] : undefined);
    this.#closers.push(sign === undefined ? this.#begin(name, attributes) : this.#script(sign));
  }

  close(name: string): void {
    if (this.#unseen > 0) {
      this.#unseen--;
      return;
    }
    this.#signs.pop();
    this.#closers.pop()?.();
    this.#breakAround(name);
  }

  text(text: string): void {
    if (this.#unseen > 0) return;
    if (this.#preformatted > 0) {
      this.#write(text);
      return;
    }
    const spaced = text.replace(/[ \t\r\n\f]+/g, " ");
    const words = spaced.replace(/^ | $/g, "");
    if (spaced.startsWith(" ")) this.#gap ||= " ";
    if (words) this.#write(words);
    if (spaced.endsWith(" ")) this.#gap ||= " ";
  }

  toString(): string {
    return this.#pieces.join("").trim();
  }

  #begin(name: string, attributes: Attributes): OnClose {
    switch (name) {
      case "br":
        this.#gap = this.#gap.startsWith("\n") ? "\n\n" : "\n";
        return undefined;
      case "base":
        this.#base = this.#address(attributes)?.slice(0, MAX_BASE_CHARS) ?? this.#base;
        return undefined;
      case "a":
        return this.#link(this.#address(attributes));
      case "sup":
        return this.#script("^");
      case "sub":
        return this.#script("_");
      case "del":
      case "s":
      case "strike":
        this.#write("~~");
        return () => this.#append("~~");
      case "pre":
        this.#preformatted++;
        return () => this.#preformatted--;
      case "ul":
      case "ol":
        this.#lists.push(name === "ol" ? Number.parseInt(attributes.get("start") ?? "1", 10) : Number.NaN);
        return () => this.#lists.pop();
      case "li":
        return this.#item();
      case "table":
        this.#tables.push({ row: 0, column: 0, spannedTo: [] });
        return () => this.#tables.pop();
      case "tr":
        return this.#row(this.#tables.at(-1));
      case "td":
      case "th":
        return this.#cell(this.#tables.at(-1) ?? { row: 0, column: 0, spannedTo: [] }, attributes);
      default:
        return undefined;
    }
  }

  /** Whole, because a link that stood verbatim in a result can be followed without approval. */
  #address(attributes: Attributes): string | undefined {
    const href = attributes.get("href")?.trim();
    if (!href || /^(#|javascript:|data:)/i.test(href)) return undefined;
    return URL.parse(href, this.#base)?.href;
  }

  #link(address: string | undefined): OnClose {
    if (!address) return undefined;
    // Charged at once, so that the cost of resolving links is bounded too.
    this.#spend(address.length);
    return () => {
      if (this.#pieces.at(-1) === address) return;
      this.#pieces.push(` <${address}>`);
      this.#atStart = false;
    };
  }

  #script(sign: string): OnClose {
    const start = this.#write(sign);
    return () => {
      const inner = this.#pieces.length - start > 8 ? undefined : this.#pieces.slice(start + 1).join("");
      if (inner === "" || /^(st|nd|rd|th|[®™©°])$/.test(inner ?? "")) this.#pieces[start] = "";
      else if (!/^([-−+]?[\p{L}\p{N}.]+|\[[^\]]*\].*)$/u.test(inner ?? "")) {
        this.#pieces[start] = `${sign}(`;
        this.#append(")");
      }
    };
  }

  #item(): undefined {
    const depth = this.#lists.length;
    const number = this.#lists.at(-1) ?? Number.NaN;
    if (depth > 0) this.#lists[depth - 1] = number + 1;
    const indent = this.#cells.length > 0 ? 0 : Math.min(Math.max(depth - 1, 0), MAX_INDENT);
    this.#write(`${"  ".repeat(indent)}${Number.isNaN(number) ? "*" : `${number}.`} `);
    this.#atStart = true;
  }

  #row(table: Table | undefined): undefined {
    if (!table) return;
    table.row++;
    table.column = 0;
  }

  /** A merged cell is followed by empty ones, so that every value stays under its heading. */
  #cell(table: Table, attributes: Attributes): OnClose {
    const span = (name: string): number => Math.max(1, Number.parseInt(attributes.get(name) ?? "", 10) || 1);
    const first = table.column;
    while ((table.spannedTo[table.column] ?? -1) >= table.row) table.column++;
    this.#gap ||= " ";
    this.#write("| ".repeat(table.column - first));
    const width = Math.min(span("colspan"), MAX_COLUMNS_SPANNED);
    for (let n = 0; n < width; n++) table.spannedTo[table.column++] = table.row + span("rowspan") - 1;
    const cell: Cell = { breaks: [], isLayout: false };
    const room = this.#room;
    this.#cells.push(cell);
    this.#atStart = true;
    return () => {
      this.#cells.pop();
      for (const at of cell.isLayout || room - this.#room > LONGEST_VALUE ? [] : cell.breaks) {
        // With only a space between them, two numbers would read as one.
        const joinsNumbers = /\d/.test(this.#pieces[at - 1]?.at(-1) ?? "") && /^\d/.test(this.#pieces[at + 1] ?? "");
        this.#pieces[at] = joinsNumbers ? "; " : " ";
      }
      this.#append(" |".repeat(width).slice(this.#atStart ? 1 : 0));
      this.#gap = "";
      this.#atStart = false;
    };
  }

  #breakAround(name: string): void {
    if (BLOCKS.has(name) && this.#gap !== "\n\n") this.#gap = PARAGRAPH.test(name) ? "\n\n" : "\n";
  }

  /** Gives the place of `text` among the pieces. */
  #write(text: string): number {
    if (this.#gap && !this.#atStart) {
      if (this.#gap !== " ") this.#cells.at(-1)?.breaks.push(this.#pieces.length);
      this.#append(this.#gap);
    }
    this.#gap = "";
    this.#atStart = false;
    this.#append(text);
    return this.#pieces.length - 1;
  }

  #append(text: string): void {
    this.#spend(text.length);
    this.#pieces.push(text);
  }

  #spend(chars: number): void {
    this.#room -= chars;
    if (this.#room < 0) throw new ToolError("The page's links and tables expand to too much text to read.");
  }
}
