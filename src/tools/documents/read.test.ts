import { truncateSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readTask } from "../../cli/task.ts";
import { readDocument as chunksOf } from "../../memory/documents.ts";
import { call, filesIn, fileTool, folderOf, programIn } from "../builtin/call.test-kit.ts";
import { fetchUrl } from "../builtin/web/fetch-url.ts";
import { pdfOf, wordOf, workbookOf, zipOf } from "./documents.test-kit.ts";
import { findParser, PARSERS } from "./packages.ts";
import { readDocument } from "./read.ts";

const SCAN = Buffer.from("q 595 0 0 842 0 0 cm /Scan Do Q");
const PDF = pdfOf([["Invoice 17", "Bolts\t4\t12.50"], ["北京分公司", "合计\t50"], SCAN]);
const TEXT = `[Page 1 of 3]\nInvoice 17\nBolts\t4\t12.50\n\n[Page 2 of 3]\n北京分公司\n合计\t50\n
[Page 3 of 3]\n(This page has no text. It is blank, or scanned.)\n`;
const BOOK = workbookOf({
  Sales: [
    ["Sales for 2024"],
    [],
    ["day", "item", "amount"],
    [new Date("2024-02-29Z"), 'a, "b"', 1.1],
    [new Date("2024-03-01T09:30:00Z"), "螺栓", 2.234],
    ["Total", null, 3.334],
  ],
  Empty: [],
  Shifts: [["start"], [new Date("1899-12-30T08:15:00Z")]],
});

test("a PDF is read by page, Chinese too, and says which pages have no text", async () => {
  const use = filesIn(folderOf({ "a.pdf": PDF }));
  expect(await use("read_file", { path: "a.pdf" })).toBe(TEXT);
  expect(await use("read_file", { path: "a.pdf", page: 2 })).toBe("[Page 2 of 3]\n北京分公司\n合计\t50\n");
  await expect(use("read_file", { path: "a.pdf", page: 4 })).rejects.toThrow("only 3 pages");
});

test("a Word file keeps its paragraphs and its table's rows", async () => {
  const use = filesIn(
    folderOf({
      "a.docx": wordOf([
        "合同 <b> & more",
        [
          ["item", "n"],
          ["bolts", "4"],
        ],
      ]),
    }),
  );
  expect(await use("read_file", { path: "a.docx" })).toMatch(/^合同 <b> & more\n+.*item.+n.*\n.*bolts.+4/);
});

test("a sheet is a table, with dates as dates and numbers as Excel shows them", async () => {
  const root = folderOf({ "a.xlsx": BOOK, "text.xls": "k\tn\na\t2\n" });
  const use = filesIn(root);
  await expect(use("analyze_table", { path: "a.xlsx" })).rejects.toThrow('2 sheets with data: "Sales", "Shifts".');
  expect(await use("analyze_table", { path: "a.xlsx", sheet: "sales", where: "day = 2024-03" })).toMatch(
    /^amount: sum 2.234,/,
  );
  expect(await use("read_file", { path: "a.xlsx", sheet: "Shifts" })).toBe("start\n08:15:00\n");
  expect(await use("analyze_table", { path: "text.xls" })).toMatch(/^n: sum 2,/);
  expect((await programIn(root, `return tools.read_table({ path: "a.xlsx", sheet: "Sales" })`)).data).toEqual([
    { day: "2024-02-29", item: 'a, "b"', amount: "1.1" },
    { day: "2024-03-01 09:30:00", item: "螺栓", amount: "2.234" },
  ]);
});

test("a cell with an error is read as that error, and not as empty", async () => {
  const root = folderOf({
    "a.xlsx": workbookOf({
      A: [
        ["item", "price"],
        ["螺栓", "#N/A"],
        ["nut", 2],
      ],
    }),
  });
  expect(await filesIn(root)("read_file", { path: "a.xlsx" })).toBe("item,price\n螺栓,#N/A\nnut,2\n");
});

test("a formula with no saved value reads as that, and no total passes over it in silence", async () => {
  const rows = [
    ["item", "price", "note"],
    ["bolt", 5, '<c t="str"><f>""</f><v></v></c>'],
    ["nut", "<c><f>B2*2</f><v /></c>"],
    ["pin", '<c t="n"><f t="shared" si="0"/></c>'],
    ["cap", "<c><f>B2+2</f><v>7</v></c>"],
    ["tip", "<c><f>B2-5</f><v>0</v></c>"],
    ["Total", "<c><f>SUM(B2:B6)</f><v /></c>"],
  ];
  const root = folderOf({
    "a.xlsx": workbookOf({ S: rows }),
    "zeros.xlsx": workbookOf({ S: rows }, '<calcPr fullCalcOnLoad="1"/>'),
  });
  const use = filesIn(root);
  expect(await use("read_file", { path: "a.xlsx" })).toBe(
    "item,price,note\nbolt,5,\nnut,[not calculated: =B2*2],\npin,[not calculated],\ncap,7,\ntip,0,\nTotal,[not calculated: =SUM(B2:B6)],\n",
  );
  expect(await use("read_file", { path: "zeros.xlsx" })).toContain("cap,7,\ntip,[not calculated: =B2-5],");
  expect(await use("analyze_table", { path: "a.xlsx" })).toMatch(
    /^price \(without 2 unreadable cells\): sum 12,.*rows: 5.*note: Formulas have no value.*row 3/s,
  );
  const { hint } = await call(fileTool("read_file", { root }).forPrograms[0], { path: "a.xlsx" });
  expect(hint).toMatch(/Formulas have no value.*\(row 3, and 2 more\)/);
});

const OFFICE = Buffer.from("d0cf11e0a1b11ae1", "hex");
const LOCKED = `/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<${"11".repeat(32)}>/U<${"22".repeat(32)}>>>/ID[<33><33>]`;

test.each([
  ["scan.pdf", "scanned", pdfOf([SCAN])],
  ["locked.pdf", "encrypted", pdfOf([["x"]], LOCKED)],
  ["locked.xlsx", "encrypted", Buffer.concat([OFFICE, Buffer.from("EncryptedPackage", "utf16le")])],
  ["old.doc", "old Office format", OFFICE],
  ["cut.pdf", "damaged", PDF.subarray(0, 300)],
  ["cut.xlsx", "damaged", BOOK.subarray(0, 300)],
  ["zeros.docx", "damaged", Buffer.alloc(99)],
  ["bad.xlsx", "damaged", zipOf({ "xl/workbook.xml": "<a" })],
  ["a.zip", "zip archive", zipOf({ a: "b" })],
  ["bomb.docx", "too large. It unpacks", zipOf({ "word/document.xml": "" }, 4e9)],
])("%s is refused as %s", async (path, why, bytes) => {
  const error = await filesIn(folderOf({ [path]: bytes }))("read_file", { path }).catch((thrown) => thrown);
  expect([error.name, error.message]).toEqual([
    "ToolError",
    expect.stringMatching(`^Cannot read ${path}: it is .*${why}`),
  ]);
});

test("a file over the limit is not read, and a bomb is stopped by the memory that it takes", async () => {
  const root = folderOf({ "a.pdf": PDF });
  truncateSync(join(root, "a.pdf"), 2 ** 30);
  await expect(filesIn(root)("read_file", { path: "a.pdf" })).rejects.toThrow("limit for a document is 50 MB");
  const bomb = zipOf({ "word/document.xml": Buffer.alloc(150e6, " ") }, 100);
  await expect(readDocument("a", bomb, { limits: { memoryMb: 150 } })).rejects.toThrow("over 150 MB of memory");
});

test("parsing can be cancelled, and has a time limit", async () => {
  await expect(readDocument("a", pdfOf([["1"]]), { signal: AbortSignal.timeout(20) })).rejects.toThrow(/abort/);
  await expect(readDocument("a", pdfOf([["2"]]), { limits: { seconds: 0.001 } })).rejects.toThrow("takes over 0.001 s");
});

test("a missing parser says what to install, and the versions that are fetched are the tested ones", async () => {
  await expect(findParser({ ...PARSERS.pdf, module: "./absent" })).rejects.toThrow("npm install pdfjs-dist@5");
  const { packages } = await import("../../../package-lock.json");
  for (const { name, version } of Object.values(PARSERS))
    expect(packages[`node_modules/${name}`].version).toBe(version);
});

test("an image is given as an attachment, of the type that its bytes say", async () => {
  const png = Buffer.from("89504e470d0a1a0a0000", "hex");
  const { attachments } = await call(fileTool("read_file", { root: folderOf({ "d/a.jpg": png }) }), {
    path: "d/a.jpg",
  });
  expect(attachments).toEqual([{ name: "a.jpg", mediaType: "image/png", data: png }]);
});

test("--attach, memory import and fetch_url read the same documents", async () => {
  const root = folderOf({ "a.pdf": PDF, "a.xlsx": BOOK });
  const [pdf, book] = [join(root, "a.pdf"), join(root, "a.xlsx")];
  expect((await readTask(["Go"], { attach: [pdf, book], quiet: true })).slice(1)).toMatchObject([
    { text: TEXT, untrusted: true, source: pdf },
    { untrusted: true, source: `${book}, sheet Sales` },
    { text: "start\n08:15:00\n" },
  ]);
  expect(await chunksOf(pdf)).toEqual([
    expect.stringMatching(/^Page 1\nInvoice/),
    expect.stringMatching(/^Page 2\n北京/),
  ]);
  const server = createServer((_, response) => response.setHeader("content-type", "application/octet-stream").end(PDF));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;
  const fetched = (options) => call(fetchUrl({ allowPrivate: [host], ...options }), { url: `http://${host}/download` });
  expect((await fetched()).data).toBe(TEXT);
  await expect(fetched({ maxBytes: 500 })).rejects.toThrow("too large");
});
