import { expect, test } from "vitest";
import { resultOf } from "./result.ts";

const blocks = (texts) => texts.map((text) => ({ type: "text", text }));
const orders = { orders: [{ id: 1 }, { id: 2 }] };
const json = JSON.stringify(orders);

test.each([
  ["a summary", ["Found 2 orders."], orders, `Found 2 orders.\n${json}`],
  ["the same as JSON", ['{ "b": 2,\n "a": 1 }'], { a: 1, b: 2 }, '{ "b": 2,\n "a": 1 }'],
  ["a summary and the same as JSON", ["Found 2.", json], orders, `Found 2.\n${json}`],
  ["wrapped text", ["line\n"], { content: "line\n" }, "line\n"],
  ["a wrapped list", ['{"id":1}', '{"id":2}'], { result: orders.orders }, '{"id":1}\n{"id":2}'],
  ["text that is one member", ["Saved."], { message: "Saved.", id: 7 }, '{"message":"Saved.","id":7}'],
  ["a bare figure", ["22"], { celsius: 22 }, '{"celsius":22}'],
  ["no text", [], orders, orders],
])("text and structured content are both read, and nothing twice: %s", (_name, texts, structuredContent, read) => {
  expect(resultOf({ content: blocks(texts), structuredContent })).toEqual(read);
});

test("an error keeps its details, and an image's bytes stay out of the structured content too", () => {
  const failed = { content: blocks(["No."]), structuredContent: { retryAfter: 5 }, isError: true };
  expect(() => resultOf(failed)).toThrow('No.\n{"retryAfter":5}');
  const content = [{ type: "image", mimeType: "image/png", data: "aGVsbG8=" }];
  const damaged = { type: "audio", mimeType: "wav", data: "aGk=" };
  expect(resultOf({ content: [...content, damaged], structuredContent: { png: "aGVsbG8=", width: 9 } })).toMatchObject({
    data: '[audio-2.bin was left out]\n{"png":"[a file]","width":9}',
    attachments: [{ name: "image-1.png", mediaType: "image/png", data: "aGVsbG8=" }],
  });
});
