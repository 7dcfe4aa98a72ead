import fc from "fast-check";
import { expect, test } from "vitest";
import { clip, table, widthOf, wrap } from "./layout.ts";
import { safeJson, safeText } from "./text.ts";

const hostile = fc.string({
  unit: fc.oneof(
    fc.constantFrom(...'\x1b\x07\b\r\n\t\0\x7f\x9b\x9d\u202e\u2066\u200f\u2028\\"', "\ud800", "[2J", "北京"),
    fc.string({ unit: "binary", maxLength: 1 }),
  ),
});
const seeded = { seed: 1, numRuns: 300 };

test("safe text holds no control character but tab and line feed, and nothing that reorders text", () => {
  fc.assert(
    fc.property(hostile, (text) => {
      expect(safeText(text).replace(/[\n\t]/g, "")).not.toMatch(/[\p{Cc}\u202a-\u202e\u2066-\u2069\u200f\u2028]/u);
    }),
    seeded,
  );
});

test("what cannot be shown is spelt out, and ordinary text is left alone", () => {
  expect(safeText("a\x1b]0;hidden\x07b\rc")).toBe("a\\u001b]0;hidden\\u0007b\\u000dc");
  expect(safeText("北京\t👩‍💻 שלום\r\nnext")).toBe("北京\t👩‍💻 שלום\nnext");
});

test("safe JSON parses back to the same value", () => {
  fc.assert(
    fc.property(hostile, (text) => {
      expect(JSON.parse(safeJson({ text }))).toEqual({ text });
    }),
    seeded,
  );
});

test("wrapping keeps to the width and loses only spaces", () => {
  const unit = fc.constantFrom("北京", "，", "。", " ", "word", "x".repeat(50), "é", "😀");
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 60 }), fc.integer({ min: 4, max: 60 }), (text, columns) => {
      const lines = wrap(text, columns);
      for (const line of lines) expect(widthOf(line)).toBeLessThanOrEqual(columns);
      expect(lines.join("").replaceAll(" ", "")).toBe(text.replaceAll(" ", ""));
    }),
    seeded,
  );
});

test("Chinese breaks between characters but not before its punctuation, and English between words", () => {
  expect(wrap("北京晴朗，上海下雨", 8)).toEqual(["北京晴", "朗，上海", "下雨"]);
  expect(wrap("one two three", 8)).toEqual(["one two", "three"]);
});

test("clipping and tables count columns, not characters", () => {
  expect([clip("北京上海", 8), clip("北京上海", 7), clip("北京上海", 6)]).toEqual(["北京上海", "北京上…", "北京…"]);
  expect(
    table([
      ["北京", "a"],
      ["x", "b"],
    ]),
  ).toEqual(["北京  a", "x     b"]);
});
