import { crc32, deflateRawSync, deflateSync } from "node:zlib";

type Cell = string | number | Date | null;

/** A page is lines, whose tabs start columns, or a stream of drawing commands. No font is embedded. */
export function pdfOf(pages: readonly (readonly string[] | Buffer)[], trailer = ""): Buffer {
  const show = (cell: string, x: number, y: number): string => {
    const isChinese = /[^ -~]/.test(cell);
    const codes = isChinese ? Buffer.from(cell, "utf16le").swap16() : Buffer.from(cell);
    return `BT /${isChinese ? "C" : "L"} 11 Tf ${x} ${y} Td <${codes.toString("hex")}> Tj ET`;
  };
  const drawn = (lines: readonly string[]): string =>
    lines.flatMap((line, y) => line.split("\t").map((cell, x) => show(cell, 50 + x * 130, 780 - y * 18))).join("\n");
  const stream = (entries: string, bytes: Buffer): string =>
    `<<${entries}/Length ${bytes.length}>>\nstream\n${bytes.toString("latin1")}\nendstream`;
  const song = "/Type/Font/BaseFont/STSong-Light";
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, at) => `${6 + at * 2} 0 R`).join(" ")}]>>`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    `<<${song}/Subtype/Type0/Encoding/UniGB-UCS2-H/DescendantFonts[<<${song}/Subtype/CIDFontType0
      /CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 4>>
      /FontDescriptor<</Type/FontDescriptor/FontName/STSong-Light/Flags 6>>>>]>>`,
    stream("/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8", Buffer.alloc(1)),
    ...pages.flatMap((page, at) => [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents ${7 + at * 2} 0 R
        /Resources<</Font<</L 3 0 R/C 4 0 R>>/XObject<</Scan 5 0 R>>>>>>`,
      stream("/Filter/FlateDecode", deflateSync(Buffer.isBuffer(page) ? page : drawn(page), { level: 1 })),
    ]),
  ];
  let [file, index] = ["%PDF-1.4\n", "0000000000 65535 f \n"];
  for (const [at, object] of objects.entries()) {
    index += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  const size = objects.length + 1;
  const end = `xref\n0 ${size}\n${index}trailer\n<</Size ${size}/Root 1 0 R${trailer}>>\nstartxref\n${file.length}\n%%EOF\n`;
  return Buffer.from(file + end, "latin1");
}

/** `statedSize` is what the file says that each member unpacks to. */
export function zipOf(members: Record<string, string | Buffer>, statedSize?: number): Buffer {
  const words = (...values: number[]): Buffer => Buffer.from(Uint16Array.from(values).buffer);
  const longs = (...values: number[]): Buffer => Buffer.from(Uint32Array.from(values).buffer);
  let [body, directory] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const [path, content] of Object.entries(members)) {
    const [name, packed] = [Buffer.from(path), deflateRawSync(content, { level: 1 })];
    const sizes = longs(crc32(content), packed.length, statedSize ?? Buffer.byteLength(content));
    const facts = Buffer.concat([words(20, 0, 8, 0, 33), sizes, words(name.length, 0)]);
    const place = [words(0, 0, 0), longs(0, body.length)];
    directory = Buffer.concat([directory, longs(0x02014b50), words(20), facts, ...place, name]);
    body = Buffer.concat([body, longs(0x04034b50), facts, name, packed]);
  }
  const count = Object.keys(members).length;
  const end = [longs(0x06054b50), words(0, 0, count, count), longs(directory.length, body.length), words(0)];
  return Buffer.concat([body, directory, ...end]);
}

const SCHEMAS = "http://schemas.openxmlformats.org";
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
const escaped = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/** Each block is a paragraph, or a table. */
export function wordOf(blocks: readonly (string | readonly string[][])[]): Buffer {
  const paragraph = (text: string): string => `<w:p><w:r><w:t>${escaped(text)}</w:t></w:r></w:p>`;
  const row = (cells: string[]): string =>
    `<w:tr>${cells.map((it) => `<w:tc>${paragraph(it)}</w:tc>`).join("")}</w:tr>`;
  const body = blocks.map((it) => (typeof it === "string" ? paragraph(it) : `<w:tbl>${it.map(row).join("")}</w:tbl>`));
  return zipOf({
    "word/document.xml": `<w:document xmlns:w="${SCHEMAS}/wordprocessingml/2006/main"><w:body>${body.join("")}</w:body></w:document>`,
  });
}

/** Numbers are stored with 17 digits and dates as days, as Excel stores them. A cell may be given as its XML. */
export function workbookOf(sheets: Record<string, readonly (readonly Cell[])[]>, settings = ""): Buffer {
  const cellOf = (cell: Cell, place: string): string => {
    if (cell instanceof Date) return `<c r="${place}" s="1"><v>${cell.getTime() / 86_400_000 + 25_569}</v></c>`;
    if (typeof cell === "number")
      return `<c r="${place}"><v>${Number.isInteger(cell) ? cell : cell.toPrecision(17)}</v></c>`;
    if (cell?.startsWith("<c")) return cell.replace("<c", `<c r="${place}"`);
    if (cell?.startsWith("#")) return `<c r="${place}" t="e"><f>1/0</f><v>${cell}</v></c>`;
    return cell === null ? "" : `<c r="${place}" t="inlineStr"><is><t>${escaped(cell)}</t></is></c>`;
  };
  const rowOf = (cells: readonly Cell[], at: number): string =>
    `<row r="${at + 1}">${cells.map((cell, x) => cellOf(cell, `${String.fromCharCode(65 + x)}${at + 1}`)).join("")}</row>`;
  const each = (text: (name: string, at: number) => string): string => Object.keys(sheets).map(text).join("");
  const main = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
  const type = "application/vnd.openxmlformats";
  const relation = (id: string, kind: string, target: string): string =>
    `<Relationship Id="${id}" Type="${RELATIONS}/${kind}" Target="${target}"/>`;
  const relations = (inner: string): string =>
    `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${inner}</Relationships>`;
  const part = (name: string, kind: string): string =>
    `<Override PartName="/xl/${name}.xml" ContentType="${type}-officedocument.spreadsheetml.${kind}+xml"/>`;
  return zipOf({
    "[Content_Types].xml": `<Types xmlns="${SCHEMAS}/package/2006/content-types"><Default Extension="rels" ContentType="${type}-package.relationships+xml"/>${part("workbook", "sheet.main")}${part("styles", "styles")}${each((_, at) => part(`sheet${at}`, "worksheet"))}</Types>`,
    "_rels/.rels": relations(relation("book", "officeDocument", "xl/workbook.xml")),
    "xl/workbook.xml": `<workbook ${main} xmlns:r="${RELATIONS}"><sheets>${each((name, at) => `<sheet name="${name}" sheetId="${at + 1}" r:id="s${at}"/>`)}</sheets>${settings}</workbook>`,
    "xl/_rels/workbook.xml.rels": relations(
      each((_, at) => relation(`s${at}`, "worksheet", `sheet${at}.xml`)) + relation("styles", "styles", "styles.xml"),
    ),
    "xl/styles.xml": `<styleSheet ${main}><fonts><font/></fonts><fills><fill><patternFill/></fill></fills><borders><border/></borders><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>`,
    ...Object.fromEntries(
      Object.values(sheets).map((rows, at) => [
        `xl/sheet${at}.xml`,
        `<worksheet ${main}><sheetData>${rows.map(rowOf).join("")}</sheetData></worksheet>`,
      ]),
    ),
  });
}
