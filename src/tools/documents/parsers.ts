// These run in another process, from their source text, so each may use nothing from outside itself.
import type Mammoth from "mammoth";
import type * as PdfJs from "pdfjs-dist";
import type * as Excel from "read-excel-file/universal";

/** A page, a sheet as CSV, or a Word file's whole body as HTML. */
export interface Parsed {
  readonly text: string;
  readonly sheet?: string;
}

/** `main` is the file of the package that does the work. */
export type Parser = (
  bytes: Uint8Array,
  main: string,
  load: <Module>(file: string) => Promise<Module>,
) => Promise<Parsed[]>;

type Members = Record<string, Uint8Array>;

interface Zip {
  unzipSync(zip: Uint8Array, options: { filter(member: { name: string }): boolean }): Members;
  zipSync(members: Members, options: { level: number }): Uint8Array;
}

export const parsePdf: Parser = async (data, main, load) => {
  // PDF.js makes one as it loads, and uses it only to draw.
  (globalThis as { DOMMatrix?: unknown }).DOMMatrix ??= class {};
  const { getDocument } = await load<typeof PdfJs>(main);
  const folder = process.getBuiltinModule("node:path").join(main, "../../..");
  // A PDF's scripts are run only by the viewer, which is never loaded.
  const pdf = await getDocument({
    data,
    isEvalSupported: false,
    verbosity: 0,
    // Chinese, Japanese and Korean text in a font that is not embedded can be read only through these.
    cMapUrl: `${folder}/cmaps/`,
    standardFontDataUrl: `${folder}/standard_fonts/`,
  }).promise;
  const pages: Parsed[] = [];
  for (let number = 1; number <= pdf.numPages; number++) {
    const page = await pdf.getPage(number);
    let text = "";
    for (const item of (await page.getTextContent()).items) {
      if (!("str" in item)) continue;
      const isColumnGap = item.str === " " && item.width > Math.abs(item.transform[0]);
      text += (isColumnGap ? "\t" : item.str) + (item.hasEOL ? "\n" : "");
    }
    // What was typed into a form is not part of the page.
    for (const { fieldName, fieldValue } of await page.getAnnotations()) {
      if (fieldName && fieldValue?.length) text += `\n${fieldName}: ${fieldValue}`;
    }
    // A glyph that stands for no known character comes as a NUL, which a model would not see.
    text = text.replaceAll("\0", "\ufffd");
    // Some writers store a character as the radical that looks like it, which no search would find.
    pages.push({ text: text.replace(/[\u2f00-\u2fdf]/g, (radical) => radical.normalize("NFKC")).trim() });
    page.cleanup();
  }
  return pages;
};

export const parseWord: Parser = async (bytes, main, load) => {
  const { convertToHtml, images } = (await load<{ default: typeof Mammoth }>(main)).default;
  const options = { convertImage: images.imgElement(async () => ({ src: "" })), externalFileAccess: false };
  return [{ text: (await convertToHtml({ buffer: Buffer.from(bytes) }, options)).value }];
};

export const parseExcel: Parser = async (bytes, main, load) => {
  const { default: readSheets } = await load<typeof Excel>(main);
  const [DAY_ZERO, FIRST_DATE] = [Date.UTC(1899, 11, 30), Date.UTC(1900, 2, 1)];
  const dateText = (date: Date): string => {
    const time = Math.round(date.getTime() / 1000) * 1000;
    const [day = "", clock = ""] = new Date(time).toISOString().slice(0, -5).split("T");
    if (time >= FIRST_DATE || time < DAY_ZERO) return clock === "00:00:00" ? day : `${day} ${clock}`;
    // A time of day or a duration is stored as a date just after day zero.
    return String(Math.floor((time - DAY_ZERO) / 3_600_000)).padStart(2, "0") + clock.slice(2);
  };
  const cellText = (cell: unknown): string => {
    const text = cell instanceof Date ? dateText(cell) : String(cell ?? "").replace(/\r\n?/g, "\n");
    return /[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  // Excel shows 15 digits, and stores 1.1 as 1.1000000000000001.
  const parseNumber = (stored: string): string =>
    /^-?\d+$/.test(stored) ? stored : String(Number(Number(stored).toPrecision(15)));
  // The reader takes an error such as #N/A, or a formula with no value, for an empty cell. So such cells are made text
  // first, with its own zip library.
  const { unzipSync, zipSync } = process.getBuiltinModule("node:module").createRequire(main)("fflate") as Zip;
  const members = unzipSync(bytes, { filter: ({ name }) => /\.(xml|rels)$/i.test(name) });
  const FORMULA_CELL =
    /<((?:\w+:)?)c(\s[^<>]*)?>\s*<\1f(?:\s[^<>]*)?(?:\/>|>([^<]*)<\/\1f>)\s*(?:(<\1v\s*\/>|<\1v>([^<]*)<\/\1v>)\s*)?<\/\1c>/g;
  // XlsxWriter saves 0 for every formula, and asks for them all to be calculated when the file is opened.
  const isZeroStandIn = /\bfullCalcOnLoad=["'](1|true)/.test(Buffer.from(members["xl/workbook.xml"] ?? []).toString());
  const markUncalculated = (cell: string, ...[prefix, attributes = "", formula, element, value]: string[]): string => {
    const isEmptyText = element && /\bt=["']str/.test(attributes);
    if (value ? !(isZeroStandIn && value === "0") : isEmptyText) return cell;
    const text = `[not calculated${formula ? `: =${formula}` : ""}]`;
    return `<${prefix}c${attributes.replace(/\st=["']\w*["']/, "")} t="str"><${prefix}v>${text}</${prefix}v></${prefix}c>`;
  };
  for (const [name, member] of Object.entries(members)) {
    const xml = Buffer.from(member).toString("latin1").replace(FORMULA_CELL, markUncalculated);
    members[name] = Buffer.from(xml.replace(/(<(?:\w+:)?c\s[^<>]*?\bt=["'])e(?=["'])/g, "$1str"), "latin1");
  }
  const sheets = await readSheets(new Uint8Array(zipSync(members, { level: 0 })).buffer, { parseNumber });
  return sheets.map(({ sheet, data }) => ({ sheet, text: data.map((row) => `${row.map(cellText)}\n`).join("") }));
};
