import { expect, test } from "vitest";
import { z } from "zod";
import { toJsonSchema, validatorOf } from "../../tools/schema.ts";
import { readAnswer } from "./answer.ts";

const tip = z.object({ tip: z.string() });
const read = (text, schema: z.ZodType = tip) => readAnswer(text, toJsonSchema(schema, "It"), validatorOf(schema));

test.each([
  '{"tip":"rest"}',
  'I filled in the `tip` field: {"tip":"rest"}',
  'See [1] and {this}.\n```json\n{"tip": "rest"}\n```\nThat is {"tip":"rest"}, not {"hint":"run"}.',
  "结果如下：{'tip': 'rest'}。",
])("the one value that fits is the answer in %j", async (text) => {
  expect(await read(text)).toEqual({ ok: true, value: { tip: "rest" } });
});

test.each([
  ['Either {"tip":"rest"} or {"tip":"run"}', "2 values that fit"],
  ['Here: {"tip":5}', "tip: Invalid input"],
  ['Here: {"outer":{"tip":"rest"}}', "tip: Invalid input"],
  ['Here: {"tip":"a" "inner":{"tip":"rest"}}', "not valid JSON"],
  ['Here: {"tip":"rest"} and {"tip":"ru', "not valid JSON"],
  ["Rest.", "not valid JSON"],
  ["{x ".repeat(50_000), "too much text"],
])("no answer is guessed %#", async (text, problem) => {
  expect(await read(text)).toEqual({ ok: false, problem: expect.stringContaining(problem) });
});

test("a footnote does not pass for the list that was meant", async () => {
  const list = z.array(z.int());
  expect((await read('As [1] says: [4, "five", 6]', list)).ok).toBe(false);
  expect(await read("From rows[0]: [4, 5]", list)).toEqual({ ok: true, value: [4, 5] });
});

test("a lone value in a fenced block is read, and a long number is never rounded", async () => {
  expect(await read("It is:\n```json\n42\n```", z.number())).toEqual({ ok: true, value: 42 });
  expect((await read('{"id":7312345678901234567}', z.object({ id: z.number() }))).problem).toContain("more digits");
});
