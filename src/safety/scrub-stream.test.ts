import fc from "fast-check";
import { expect, test } from "vitest";
import { createRedactor, StreamScrubber } from "./index.ts";

const KEYS = ["sk-12345678s", "s/k+0987654321"];
const redactor = createRedactor(false, KEYS);

test("however a stream is cut, it shows what the whole text would", () => {
  const text = fc.array(fc.constantFrom(...KEYS, "s", "sk-123", "k-12345678s", " ", encodeURIComponent(KEYS[1])));
  const check = (pieces: string[], size: number) => {
    const [whole, scrubber] = [pieces.join(""), new StreamScrubber(redactor)];
    let shown = "";
    for (let at = 0; at < whole.length; at += size) shown += scrubber.push(whole.slice(at, at + size));
    expect(shown + scrubber.end()).toBe(redactor.scrub(whole));
  };
  fc.assert(fc.property(text, fc.integer({ min: 1, max: 15 }), check), { seed: 1, numRuns: 300 });
});

test("only what could start a key is held back", () => {
  const scrubber = new StreamScrubber(redactor);
  expect([scrubber.push("It is sk-"), scrubber.push("learn")]).toEqual(["It is ", "sk-learn"]);
});
