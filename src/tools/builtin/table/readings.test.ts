import fc from "fast-check";
import { expect, test } from "vitest";
import { analyze } from "./analyze.ts";

/** Rows are separated by " / " here. */
async function resultOf(table, query = {}) {
  async function* read() {
    yield table.replaceAll(" / ", "\n");
  }
  return (await analyze({ read }, query)).text;
}

const sumsOf = async (table, query) => (await resultOf(table, query)).match(/(?<=: sum )[^,]+/g)?.map(Number) ?? [];

test("each reading stands under its condition", async () => {
  expect(await resultOf("item,amount / Design,310 / Build,1240 / Amount due,1550")).toBe(
    `If row 4, "Amount due, 1550", is a total of other rows:
  amount: sum 1550, mean 775, min 310, max 1240, count 2
  rows: 2
If every row is an entry:
  amount: sum 3100, mean 1033.333333 (rounded), min 310, max 1550, count 3
  rows: 3
other columns: item`,
  );
});

test.each([
  ["Rechnung,1550 / a,310 / b,1240", [1550, 3100]],
  ["Invoice,1550 / a,310 / b,1240 / Pay,1550", [1550, 4650]],
  ["a,310 / b,1240 / 请付,1550 / Thank you, / Printed in Oslo", [1550, 3100]],
  ["a,310.4 / b,1240.3 / Zahlbar,1551", [1550.7, 3101.7]],
  ["a,33.3 / b,33.3 / c,33.3 / Whole,100", [199.9, 99.9]],
  ["a,500 / refund,-120 / Zahlbar,380", [760, 380]],
  ["a,100 / b,200 / Netto,300 / VAT,30 / Brutto,330", [330, 960]],
  ["a,10 / b,20 / Q1,30 / c,5 / d,15 / Q2,20 / Year,50", [50, 150]],
  ["Food,30 / apples,10 / pears,20 / Travel,50 / bus,15 / train,35", [80, 160]],
  ["a,10 / b,20 / c,30 / d,45 / Amount due,105", [105, 210]],
  ["Rent,1550 / Amount due,1550", [1550, 3100]],
  ["a,10 / b,20 / c,30", [60, 30]],
  ["Shell,10 / Total,25 / Total Wine,1 / BP,5", [41, 15]],
  ["good,5 / Average,7 / poor,1", [13, 6]],
  ["Total,1550 / a,310 / b,1240", [1550]],
  ["a,310 / b,1240 / Total,1550 / Average,775", [1550]],
  ["a,100 / b,200 / c,300 / d,400", [1000]],
  ["a,#REF! / b,310 / c,1240 / Amount due,1650", [3200, 1550]],
  ["a,5 / b,5", [10]],
  ["a,7 / b,1 / North total,8 / c,10 / d,20 / e,30 / f,45 / South total,105 / Total,113", [113]],
  ["a,310.4 / b,1240.3 / Zahlbar,1551 / Paid,500", [2050.7, 3601.7]],
  ["a,310 / b,1240 / 合计,2000", [1550]],
])("the arithmetic shows a total, whatever its label: %s", async (rows, sums) => {
  expect(await sumsOf(`item,amount / ${rows}`)).toEqual(sums);
});

test("the true sum is always among the readings, wherever an unlabelled total stands", async () => {
  const amounts = fc.uniqueArray(fc.integer({ min: 1000, max: 999_999 }), { minLength: 2, maxLength: 30 });
  const found = fc.asyncProperty(amounts, fc.boolean(), async (cents, first) => {
    const sum = cents.reduce((a, b) => a + b) / 100;
    const rows = cents.map((each, n) => `i${n},${each / 100}`);
    const table = ["item,amount", ...(first ? [`x,${sum}`, ...rows] : [...rows, `x,${sum}`])].join("\n");
    expect(await sumsOf(table)).toContain(sum);
  });
  await fc.assert(found, { seed: 3, numRuns: 100 });
});

test("a doubt that changes no figure is not mentioned", async () => {
  const bill = "item,amount / a,310 / b,1240 / Amount due,1550";
  expect(await resultOf(bill, { where: "item = a" })).toMatch(/^amount: sum 310,/);
  expect(await resultOf("id,qty,amount / 1,1,5 / 2,2,14 / 3,3,12")).toMatch(/^qty: sum 6,/);
});

test("a number that either mark could explain is read both ways, until told", async () => {
  const table = 'item,n / a,"1,200" / b,3';
  expect(await resultOf(table)).toMatch(/^If 1,200 means 1200 .*\n {2}n: sum 1203,.*\nIf 1,200 means 1.2 .*sum 4.2,/s);
  expect(await sumsOf(table, { decimal: "," })).toEqual([4.2]);
});

test.each([
  ["k,n / a,$100 / b,¥5000 / c,€20 / d,5 USD / e,7元", ["n in $: sum 105", "n in ¥: sum 5007", "n in €: sum 20"]],
  ["k,n / a,$1 / b,HK$8 / c,4", ["n in $: sum 1", "n in HK$: sum 8", "n in no stated unit: sum 4"]],
  ["qty,n,currency / 1,100,USD / 5,5000,CNY / 2,20,usd", ["qty: sum 8", "n in USD: sum 120", "n in CNY: sum 5000"]],
  ["n,x / $1,CAD / $5,USD", ["n in CAD: sum 1", "n in USD: sum 5"]],
  ["金额,币种,金额(元) / 1,美元,7 / 5,欧元,40", ["金额 in 美元: sum 1", "金额 in 欧元: sum 5", "金额(元): sum 47"]],
  ["数量,单位,金额 / 5,kg,31 / 500,g,7", ["数量 in kg: sum 5", "数量 in g: sum 500", "金额: sum 38"]],
  ["k,n / a,12% / b,0.5", ["n in %: sum 12", "n in no stated unit: sum 0.5"]],
  ["n,currency / 1,EUR / €5,EUR", ["n: sum 6"]],
])("amounts in different units are never added: %s", async (table, lines) => {
  expect((await resultOf(table)).match(/^.*: sum [^,]+/gm)).toEqual(lines);
});

test.each([
  ["x", "007", "12"],
  ["x", "202403011234567891", "202403011234567892"],
  ["x", "2.02403E+17", "2.02404E+17"],
  ["x", "13800138001", "13900139002"],
  ["orderId", "5", "9"],
  ["Invoice No.", "5", "9"],
  ["年份", "2023", "2024"],
  ["version", "1.1", "1.10"],
  ["date", "45292", "45323"],
  ["付款日期", "45292.5", "45323.25"],
  ["day", "20240301", "20240302"],
  ["created_at", "1709251200", "1709337600"],
])("a column %s of %s is not summed", async (name, a, b) => {
  const result = await resultOf(`${name},paid / ${a},5 / ${b},7`);
  expect(result).toMatch(/^paid: sum 12,.*\nrows: 2\nother columns: .* \((codes|dates), not summed\)$/);
});

test("amounts that only look like codes or dates are summed, with the condition if there is one", async () => {
  expect(await sumsOf("amount,salary,sales per year / 0012,45012,2023 / 0030,45100,2024")).toEqual([42, 90_112, 4047]);
  expect(await resultOf("k,x / a,45292 / b,45301")).toMatch(/^x \(if amounts and not dates\): sum 90593,/);
  expect(await resultOf("k,no / a,5 / b,9", { columns: ["no"] })).toMatch(/^no \(if amounts and not codes\): sum 14,/);
});

// Each row's n is a power of ten, so the sum shows which rows passed.
test.each([
  ["code", "007 | 7", 'code = "007"', [1]],
  ["x", "007 | 7", "x = 7", [10]],
  ["x", "007 | 7", "x != 007", [10]],
  ["version", "1.1 | 1.10 | 1.9", "version = 1.1", [1]],
  ["version", "1.1 | 1.10 | 1.9", "version > 1.9", [10]],
  ["x", "1.1 | 1.10", "x = 1.1", [1, 11]],
  ["price", "1.1 | 1.10", "price = 1.1", [11]],
  ["x", "$5 | €5 | $9", "x = $5", [1]],
  ["x", "2024-03-01 | 2023-01-02 | 2024年5月5日 10:00", 'x = "2024"', [101]],
  ["x", "2024-03-01 | 2023-01-02", "x < 2024", [10]],
  ["date", "45292 | 45323", "date = 2024-02", [10]],
  ["date", "20240301 | 20230301", "date = 2024", [1]],
  ["x", "Mar 5 2024 | 05-Apr-24 | Fri 1 March 2024", "x between 2024-03-01 and 2024-03-31", [101]],
  ["x", "3:00 PM | 9:00 AM | 12:00 AM | 12:00 PM | 下午2:30", "x >= 12:00", [11_001]],
  ["x", "2024-03-01 3:00 PM | 2024-03-01 9:00 AM", "x >= 2024-03-01 12:00", [1]],
  ["x", "2024-03-01T15:00:00.5 | 2024-03-02T09:00:00", "x > 2pm", [1]],
  ["x", "2024-03-01T23:00:00Z | 2024-03-01T23:00:00+08:00", "x >= 2024-03-02T00:00+08:00", [1]],
  ["x", "01/02/2024 | 03/01/2024", "x = 2024-01", [10, 1]],
  ["x", "01/02/2024 | 13/01/2024", "x = 2024-01", [10]],
  ["x", "01/02/2024 | 03/01/2023", "x = 2024", [1]],
  ["a b", "R and D | Sales | HR", "a b = R and D or `a b` in ('sales', x) AND n >= 5", [11]],
  ["x", "O'Neil | Smith | ", "x == 'O''Neil' || x is null", [101]],
  ["x", "北京朝阳 | 上海 | 南京", "x like '%京%' and x not in (南京)", [1]],
])("over %s of %s, %s selects the right rows", async (name, cells, where, sums) => {
  const rows = cells.split(" | ").map((cell, at) => `${cell},${10 ** at}`);
  expect(await sumsOf([`${name},n`, ...rows].join("\n"), { where, columns: ["n"] })).toEqual(sums);
});

test("a filter that cannot be applied is refused, and one that finds nothing shows what there is", async () => {
  const table = "day,kind,n / 2024-03-01,food,1 / 2024-04-01,rent,5";
  const refusals = {
    "day = March": /cannot be compared with cells such as "2024-03-01"/,
    "day > 12:00": /cannot be compared/,
    "kind > 5": /cannot be compared/,
    food: /Cannot read "food"/,
    "n > 1 and (kind = a or kind = b)": /Cannot read "\(kind/,
    "kind = 'food' limit 1": /Cannot read/,
  };
  for (const [where, cause] of Object.entries(refusals))
    await expect(resultOf(table, { where })).rejects.toThrow(cause);
  expect(await resultOf(table, { where: "kind = meals" })).toContain('kind holds "food", "rent".');
});
