import { expect, test } from "vitest";
import { fieldsOf, fill } from "./fields.ts";

const filled = (schema, value, edits) => fill(fieldsOf(schema, value), edits);

test("what is not edited stays as it was, and an edit keeps its type and its line endings", () => {
  const value = { mixed: "a\r\nb\n", dos: "a\r\nb", zip: "007", size: 1, tags: ["x"], none: null, constructor: "c" };
  expect(filled(undefined, value, {}).value).toEqual(value);
  expect(filled(undefined, value, { dos: "a\nb\nc", zip: "42", size: "2.5", tags: "[]" }).value).toEqual({
    ...value,
    ...{ dos: "a\r\nb\r\nc", zip: "42", size: 2.5, tags: [] },
  });
});

test("an empty field is left out unless it held text, and each fault is named", () => {
  const [text, number] = [{ type: "string" }, { type: "number" }];
  const schema = {
    properties: { body: text, note: text, to: text, n: number, list: { type: "array" } },
    required: ["to"],
  };
  const { value, problems } = filled(schema, { body: "x" }, { body: "", note: "", n: "1,5", list: "[1," });
  expect([value, Object.fromEntries(problems)]).toEqual([{ body: "" }, { to: "missing", n: "number", list: "json" }]);
});
