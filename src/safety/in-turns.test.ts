import { expect, test } from "vitest";
import { createRedactor } from "./redact.ts";
import { Vault } from "./vault.ts";

const redactor = createRedactor({ emails: true, fields: ["salary"], patterns: { memo: /<memo>.*?<\/memo>/s } }, []);
const filler = (chars) => "all is well\n".repeat(Math.ceil(chars / 12)).slice(0, chars);
const SECRETS = `bare k7#Vq!2x$Lm9 sk-Ab3dEf6hIj9kLm2nOp5qRs8t ann@example.com DB_PASSWORD="k7#Vq!2x$Lm9" salary: 900
-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----\nid 11010519491231002X\n`;

async function expectSame(value) {
  const { value: inTurns, counts } = await redactor.redactInTurns(value, new Vault());
  expect(JSON.stringify(inTurns) === JSON.stringify(redactor.redact(value, new Vault()).value)).toBe(true);
  return counts;
}

test.each([8, 25, 48, 66, 80, 95, 140, 200])(
  "a secret is hidden when a turn ends %i characters into the text round it",
  async (into) => {
    expect(Object.keys(await expectSame(`${filler(250_000 - into - 1)}\n${SECRETS}`))).toHaveLength(6);
  },
);

test("a table and a user's pattern may reach over several turns", async () => {
  const table = `${filler(12_000)}\nuser,password\n${`${"someone".repeat(20)},letmein\n`.repeat(4000)}`;
  expect(await expectSame(`${table}\n\n<memo>${filler(400_000)}</memo>`)).toEqual({ password: 4000, memo: 1 });
});

test("other work runs while many rows are redacted", async () => {
  const rows = Array.from({ length: 8000 }, (_, n) => ({
    n,
    note: "fine",
    ...(n % 4000 ? {} : { salary: { net: 5 } }),
  }));
  let ran = false;
  setImmediate(() => (ran = true));
  expect(await expectSame([{ rows, log: filler(300_000) + SECRETS }, "hint"])).toMatchObject({ salary: 3 });
  expect(ran).toBe(true);
  expect((await redactor.redactInTurns(rows.slice(1, 4000), new Vault())).counts).toBeUndefined();
});
