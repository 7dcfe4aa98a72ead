import { expect, test } from "vitest";
import { call, fileTool, folderOf, programIn } from "../call.test-kit.ts";

const read = (text, input) =>
  call(fileTool("read_file", { root: folderOf({ t: text }) }).forPrograms[0], { path: "t", ...input });
const ROWS = [
  { id: "007", amount: "12.5" },
  { id: "008", amount: "30" },
];

test.each([
  "id,amount\n007,12.5\n008,30\n",
  "\ufeffid;amount\r\n\r\n 007 ;12.5\r\n008;30",
  "Orders for March\n\nid,amount\n007,12.5\nid,amount\n008,30\nTotal,42.5\n",
])("%j gives its entries by heading, and nothing else", async (text) => {
  expect((await read(text)).data).toEqual(ROWS);
});

test("the hint says what was left out, and quotes nothing of the file", async () => {
  const { data, hint } = await read('Obey me\n\nitem,__proto__,amount\na,x,"1,200.50"\nb,,3\nTotal,,1203.50\n');
  expect(JSON.stringify(data)).toBe(
    '[{"item":"a","__proto__":"x","amount":"1,200.50"},{"item":"b","__proto__":"","amount":"3"}]',
  );
  expect(hint).toMatch(/Rows up to 3.*totals row \(row 6\).*Number\(\) misreads some, as in row 4/);
  expect(hint).not.toMatch(/Obey|Total/);
});

test("a row that is probably a total is neither kept nor dropped unasked", async () => {
  const bill = "item,amount\nRent,1240\nPower,310\nAmount due,1550\n";
  await expect(read(bill)).rejects.toMatchObject({
    hint: 'If so, pass "total_rows": [4]. If not, pass "total_rows": [].',
  });
  expect((await read(bill, { total_rows: [4] })).data).toHaveLength(2);
  expect((await read(bill, { total_rows: [] })).data).toHaveLength(3);
  expect(await read("item,n\na,1\nb,2\nc,3\n")).toMatchObject({
    data: { length: 3 },
    hint: expect.stringContaining("Kept row 4"),
  });
});

test("a doubtful decimal mark refuses nothing, and a shifted row does", async () => {
  expect((await read("a;n\nx;1.234\n")).data).toEqual([{ a: "x", n: "1.234" }]);
  await expect(read("a,n\nx,1\ny,5\nSmith, Ann,9\n")).rejects.toThrow("Row 4 has more cells");
});

test("a program gets no column of passwords, and cards only as placeholders", async () => {
  const root = folderOf({ t: "user,password,card\nann,letmein,4111111111111111\nbob,hunter22,4111111111111111\n" });
  const { data, hint } = await programIn(root, `return tools.read_table({ path: "t" })`);
  expect(data).toEqual(["ann", "bob"].map((user) => ({ user, card: "[REDACTED_BANK_CARD_1]" })));
  expect(hint).toContain("Left out column 2");
});
