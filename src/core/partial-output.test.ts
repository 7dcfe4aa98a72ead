import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { call, scripted, spy } from "../runtime/agent.test-kit.ts";
import type { RunEvent } from "./events.ts";
import { partialOutputs } from "./partial-output.ts";

async function partialsOf(pieces: Iterable<string>): Promise<unknown[]> {
  async function* events(): AsyncGenerator<RunEvent> {
    for (const text of pieces) yield { type: "text.streamed", threadId: "t", runId: "r", step: 1, text };
  }
  const partials: unknown[] = [];
  for await (const partial of partialOutputs(events())) partials.push(partial);
  return partials;
}

function isStartOf(partial: unknown, whole: unknown): boolean {
  if (typeof partial === "string")
    return typeof whole === "string" && whole.startsWith(partial) && partial.isWellFormed();
  if (typeof partial !== "object" || partial === null) return partial === whole;
  return Object.entries(partial).every(([key, item]) => isStartOf(item, (whole as never)[key]));
}

describe("partial output", () => {
  it("grows strings, and shows a number only when it is whole", async () => {
    expect(await partialsOf(['{"ci', 'ty": "北', '京", "days": [1', "2, tr", "ue]}"])).toEqual([
      { city: "北" },
      { city: "北京", days: [] },
      { city: "北京", days: [12] },
      { city: "北京", days: [12, true] },
    ]);
  });

  it("is always a start of the answer, and ends as all of it, however the text is cut", async () => {
    const leaf = fc.oneof(
      fc.string({ unit: "grapheme" }),
      fc.integer(),
      fc.double({ min: -9, max: 9, noNaN: true }),
      fc.boolean(),
    );
    const key = fc.constantFrom("a", "__proto__", '"\n', "😀");
    const value = fc.letrec((tie) => ({
      any: fc.oneof(leaf, fc.array(tie("any"), { maxLength: 3 }), fc.dictionary(key, tie("any"))),
    })).any;
    const property = fc.asyncProperty(
      value,
      fc.integer({ min: 1, max: 9 }),
      fc.boolean(),
      async (member, size, ascii) => {
        const json = JSON.stringify({ first: 1, member }, null, size % 2);
        const text = ascii
          ? json.replace(/[^\n -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
          : json;
        const partials = await partialsOf(text.match(new RegExp(`[^]{1,${size}}`, "g")) ?? []);
        expect(JSON.stringify(partials.at(-1))).toBe(JSON.stringify(JSON.parse(text)));
        expect(partials.every((partial) => isStartOf(partial, JSON.parse(text)))).toBe(true);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it.each([
    ['Here {it} is:\n[see](below)\n```json\n{"a": 1}\n```\n{"b": 2}', [{ a: 1 }]],
    ['{"id": 12345678901234567891}', [{ id: "12345678901234567891" }]],
    ['{"a": 1, b: 2}', [{ a: 1 }]],
    ["[".repeat(5000), []],
  ])("reads what it can of %#", async (text, partials) => {
    expect(await partialsOf([text])).toEqual(partials);
  });

  it("copies no more than the answer's length allows, and shares what is complete", async () => {
    const pieces = ["[", ...Array.from({ length: 20_000 }, () => '{"n":1},'), "]"];
    const partials = (await partialsOf(pieces)) as object[][];
    expect(partials.reduce((sum, { length }) => sum + length, 0)).toBeLessThan(33 * pieces.join("").length);
    expect(partials.at(-1)).toHaveLength(20_000);
    expect(partials.at(-1)?.[0]).toBe(partials[0]?.[0]);
  });

  it.each(["native", "react"] as const)(
    "streams from a run, past a call and a wrong answer, in %s",
    async (protocol) => {
      const answers = ['{"note": 5}', '{"note": "It will be warm and dry all week long"}'];
      const react = ['Action: find\nAction Input: {"text": "x"}', ...answers.map((each) => `Final Answer: ${each}`)];
      const texts = (protocol === "react" ? react : answers).map((text) => ({ text, delayMs: 1 }));
      const script = protocol === "react" ? texts : [call("find"), ...texts];
      const { agent } = scripted(script, {
        protocol,
        tools: [spy("find", "read")],
        output: z.object({ note: z.string() }),
      });
      const stream = agent.stream("Weather?");
      const notes: (string | undefined)[] = [];
      for await (const { note } of stream.partialOutput) notes.push(note);
      expect(notes.length).toBeGreaterThan(3);
      expect([notes[0], notes.at(-1)]).toEqual([5, (await stream.result).output?.note]);
    },
  );
});
