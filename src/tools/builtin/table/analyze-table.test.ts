import fc from "fast-check";
import { expect, test } from "vitest";
import { lastSeen, scripted } from "../../../runtime/agent.test-kit.ts";
import { call, filesIn, fileTool, folderOf } from "../call.test-kit.ts";

const analyze = (text, query = {}) =>
  filesIn(folderOf({ "my 表.csv": text }))("analyze_table", { path: "my 表.csv", ...query });
const CLEAN = "item,amount\nrent,1200.5\ntea,0.1\nrefund,-30\n";
const FIGURES = "amount: sum 1170.6, mean 390.2, min -30, max 1200.5, count 3\nrows: 3\nother columns: item";

test.each(
  Object.entries({
    clean: CLEAN,
    "BOM and CRLF": `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
    "CR alone": CLEAN.replaceAll("\n", "\r"),
    "blank lines": `\n${CLEAN.replaceAll("\n", "\n\n,\n")}`,
    tabs: CLEAN.replaceAll(",", "\t"),
    "a sep= line": `sep=:\n${CLEAN.replaceAll(",", ":")}`,
    "a code fence": `\`\`\`csv\n${CLEAN}\`\`\`\n`,
    "trailing delimiters": CLEAN.replaceAll("\n", ",,\n"),
    "decimal commas": "item;amount\nrent;1.200,50 €\ntea;0,1\nrefund;-30",
    "spaces in thousands": "item;amount\nrent;1\u202f200,5\ntea;0,10\nrefund;30-",
    "accounting style": 'item,amount\n"rent, ""May""\nand June","$1,200.50"\ntea,$.10\nrefund,($30.00)',
    "full-width digits": "item,amount\nrent,￥１，２００．５\ntea,０．１\nrefund,−３０",
    "padded cells": ' item , amount \n rent , "1,200.5" \n tea ,\u30000.1\n refund , -30 ',
  }),
)("a file with %s reads like a clean one", async (_, text) => {
  expect(await analyze(text)).toBe(FIGURES);
});

test.each([
  [`Spending, 2024\n\n${CLEAN}`, "above row 3 as a title"],
  [`Spending,\nExported:,2024-01-31\n${CLEAN}`, "above row 3 as a title"],
  [`Exported,2024-01-31\n\n${CLEAN}`, "above row 3 as a title"],
  [CLEAN.replace("\n", "\n,(EUR)\n"), "Skipped the units in row 2"],
  [`${CLEAN}合计,1170.6\n`, "Left out a totals row (row 5"],
  [`${CLEAN},1170.6\n`, "Left out a totals row (row 5"],
  [`Spending, 2024 Q1, by item\n${CLEAN}`, "above row 2 as a title"],
  [`${CLEAN}Total,1171\n`, "not the sum of the rows above"],
  [`${CLEAN.replace("refund", "Subtotal,1200.6\nrefund")}Grand total,1170.6\nSource: the bank\n`, "and 1 more"],
  [CLEAN.replace("tea", "item,amount\ntea"), "repeat of the header (row 3"],
  [CLEAN.replace("0.1", "0.1,paid"), "cells past the last heading"],
])("what is not data is left out and reported (%#)", async (text, note) => {
  const result = await analyze(text);
  expect(result).toContain(`${FIGURES}\nnote: `);
  expect(result).toContain(note);
});

test("a cell with no number is reported, never read as zero", async () => {
  const result = await analyze("item,amount\na,10\nb,n/a\nc,\nd,20\ne,1.2.3\nf,30");
  expect(result).toContain("sum 60, mean 20, min 10, max 30, count 3");
  expect(result).toContain('left out 2 cells with no number (row 3, "n/a", and 1 more)');
  expect(result).toContain("left out 1 empty cell");
});

test.each([
  ["amount\n1,5\n2,25", /^amount: sum 3.75,/],
  ["a,1\nb,2\nc,4", /^column 2: sum 7,.*no header/s],
  ["region,2023,2024\nnorth,1,2\nsouth,3,5", /^2023: sum 4,.*\n2024: sum 7,/],
  [",a,b\n0,1,2\n1,3,5", /\na: sum 4,.*\nb: sum 7,/],
  ["n,n\n1,2\n3,5", /^n: sum 4,.*\nn \(column 2\): sum 7,/],
  ["name,city\nAda,Paris\nBo,Oslo", /^rows: 2\nother columns: name, city$/],
  ["Kind,Values\nitem,amount\na,1\nb,2", /Row 2 has no numbers/],
  ["day;n\n01.02.2024;1\n02.02.2024;2", /^n: sum 3,.*other columns: day$/s],
  ["id,n,note\n1,5\n2,6\n3,7", /n: sum 18,.*rows: 3/s],
  ["id,n,note\na,n/a\nb,6\nc,7\nd,1", /^n: sum 14,.*rows: 4/s],
  ["day,what,n\nMon,a,1\nTue,b,2\nTotal,2 items,3", /^n: sum 3,.*Left out a totals row/s],
  ["name,n\nBo Li,\nAl,3\nCy,4", /rows: 3.*1 empty cell/s],
  ["项目,金额\n甲,1.2万\n乙,3亿元", /^金额: sum 300012000,/],
  ["item,price\na,$1\nb,€2", /mixes \$ and €/],
  ['item,n\na,"$1,200"\nb,3', /^n: sum 1203,/],
  ["name,score\nBo,absent\nAl,5\nCy,7", /^score: sum 12,.*rows: 3/s],
  ["item,n\na,1\nb,3 or 4\nc,5", /^n \(without 1 unreadable cell\): sum 6,/],
])("an unusual layout is read and explained (%#)", async (text, expected) => {
  expect(await analyze(text)).toMatch(expected);
});

test("1.234 is read as the rest of its column proves, or as told, and otherwise refused", async () => {
  const text = "item;n\na;1.234\nb;2\n";
  await expect(analyze(text)).rejects.toThrow(/"n" \(row 2, "1.234"\).*decimals or thousands/);
  expect(await analyze(text, { decimal: "." })).toContain("sum 3.234,");
  expect(await analyze(`${text}${"c;0\n".repeat(20_000)}d;0,5`)).toContain("sum 1236.5,");
});

test.each([
  ["item,amount\nrent,1,200\ntea,3", /Row 2.*1,200 may be one number or two/],
  ['item,amount\na,1\n"b,2\nc,3', /Row 3 has a stray or unclosed quote/],
  [`item,amount\n"${"x".repeat(1_400_000)}`, /Row 2 is longer/],
  ["item,amount\nnails, big,5\ntea,3", /Row 2.*"amount" is out of place/],
  ["\n", /empty/],
])("a broken table is refused with its row (%#)", async (text, cause) => {
  await expect(analyze(text)).rejects.toThrow(cause);
});

test("filters and groups select the rows", async () => {
  const text = "day,kind,n\n2024/1/5,food,1\n2024-02-01,Rent,20\n2024-02-10,food,4\n2024年10月1日,food,8";
  const where = (column, op, value) => ({ where: [{ column, op, value }] });
  expect(await analyze(text, where("KIND", "=", "rent"))).toMatch(/sum 20,.*rows: 1 of 4/s);
  expect(await analyze(text, where("n", ">=", 8))).toContain("sum 28,");
  expect(await analyze(text, where("day", "=", "2024-02"))).toContain("sum 24,");
  expect(await analyze(text, where("day", ">", "2024-02-01"))).toContain("sum 12,");
  expect(await analyze(text, { group_by: "kind" })).toMatch(
    /Rent: 1 row\n {2}n: sum 20,.*\nfood: 3 rows\n {2}n: sum 13,/,
  );
  await expect(analyze(text, { columns: ["m"] })).rejects.toThrow("The columns are: n,");
  await expect(analyze(text, { filter: "n > 1" })).rejects.toThrow(/no argument "filter"/);
});

test("sums are exact, wherever the pieces of a large file are cut", async () => {
  const exact = fc.asyncProperty(
    fc.array(fc.bigInt({ min: 100n, max: 10n ** 22n }), { minLength: 5 }),
    async (cents) => {
      const rows = cents.map((each) => `"北京,\r\n""x""",${String(each).replace(/(..)$/, ".$1")}\r\n`).join("");
      const sum = cents.reduce((a, b) => a + b) * 20n;
      expect(await analyze(`item,n\r\n${rows.repeat(2000)}`)).toMatch(
        new RegExp(`sum ${sum},.*rows: ${cents.length * 2000}\n`, "s"),
      );
    },
  );
  await fc.assert(exact, { seed: 2, numRuns: 3 });
});

test.each([
  "账单明细\n尊敬的用户，您好，以下是您的账单，请查收\n仅供参考，不作为凭证，如有疑问，请联系客服\n起始时间，终止时间，类型，全部\n如有遗漏，敬请谅解，谢谢，再见\n------\n",
  "尊敬的用户,您好,以下是您的账单\n本账单仅供参考,不作为凭证,请联系客服\n如有遗漏,敬请谅解,谢谢\n",
  "Dear customer, here is your bill, as agreed.\nIf in doubt, call us, or write, any time\nThanks, again, and, goodbye\nOne, two, three, four\n",
  "1. Fees; taxes; tips\n2. Refunds; credits; gifts\n3. Cards; cash; cheques\n4. Post; phone; web\n",
])("a table is found under a notice that is longer than it (%#)", async (notice) => {
  expect(await analyze(`${notice}时间,对方,金额\n2024-03-01 10:00,超市,35.5\n2024-03-02 11:00,地铁,4\n`)).toMatch(
    /^金额: sum 39.5, .*\nrows: 2\nother columns: 时间, 对方\n/,
  );
});

test("groups say how they are ranked, and every one can be reached in any order", async () => {
  const rows = Array.from({ length: 150 }, (_, n) => `g${n},${1000 + n}\n`).join("");
  const tool = fileTool("analyze_table", { root: folderOf({ t: `k,n\n${rows}${"often,1\n".repeat(3)}` }) });
  const groups = (more) => call(tool, { path: "t", group_by: "k", ...more });
  const first = await groups();
  expect(first.data).toContain("(151 groups, ranked by sum of n, highest first; 1 to 100 shown):\ng149: ");
  expect(first.hint).toMatch(/"offset": 100.*"sort_by": "count"/);
  const second = await groups({ offset: 100 });
  expect(new Set(`${first.data}\n${second.data}`.match(/^\w+(?=: \d+ row)/gm)).size).toBe(151);
  expect(second.hint).toBeUndefined();
  expect((await groups({ sort_by: "count" })).data).toMatch(/by count of rows.*:\noften: 3 rows/);
  expect((await groups({ sort_by: "mean n asc" })).data).toMatch(/lowest first.*:\noften: .*\n.*\ng0: /);
  expect((await groups({ sort_by: "name" })).data).toMatch(/:\ng0: .*\n.*\ng1: .*\n.*\ng2: /);
  await expect(groups({ sort_by: "size" })).rejects.toThrow(/cannot be ranked by "size"/);
});

test("a page of groups fits the window, so its offset is the one way to read on", async () => {
  const rows = Array.from({ length: 90 }, (_, n) => `g${n},${1000 + n}\n`).join("");
  const tools = [fileTool("analyze_table", { root: folderOf({ t: `k,n\n${rows}` }) })];
  const script = [{ tool: "analyze_table", input: { path: "t", group_by: "k" } }, "done"];
  const { agent, model } = scripted(script, { tools, window: { resultTokens: 600 } });
  await agent.run("go");
  const seen = lastSeen(model).join();
  expect(seen).not.toContain("read_result");
  expect(seen).toContain(`"offset": ${seen.match(/g\d+: 1 row/g).length}.`);
});
