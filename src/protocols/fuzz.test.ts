import fc from "fast-check";
import { expect, test } from "vitest";
import { readCall } from "./index.ts";
import { readJsonReply } from "./json/parse.ts";
import { Scanner } from "./json/scanner.ts";
import { MARKERS } from "./leaked/markers.ts";
import { BARE, MARKED } from "./leaked/samples.test-kit.ts";
import { MAX_TEXT_CALLS } from "./limits.ts";
import { read, watch } from "./reading.test-kit.ts";
import { LEADING_TAGS } from "./thinking.ts";

const RUNS = { seed: 4, numRuns: Number(process.env.FUZZ_RUNS ?? 400) };
const LABELS = [
  "Thought: ",
  "Action: ",
  "Action Input: ",
  "Observation: ",
  "Final Answer: ",
  "Question: ",
  "调用工具：",
  "，参数：",
];
const soup = fc
  .array(
    fc.oneof(
      fc.constantFrom(...MARKERS, ...LEADING_TAGS.keys(), ...Object.values({ ...MARKED, ...BARE })),
      fc.constantFrom(...LABELS.flatMap((label) => [label, `\n${label}`])),
      fc.constantFrom(
        ..."{}[]()\"'\\:,<> \n`*",
        "```",
        "\n```\n",
        "\r\n",
        "get_weather",
        "get_time",
        "北京",
        '{"city":"a"}',
      ),
      fc.string({ maxLength: 4 }),
    ),
    { maxLength: 12 },
  )
  .map((pieces) => pieces.join(""));
const protocols = fc.constantFrom("native", "react");
const objects = fc
  .dictionary(fc.string(), fc.jsonValue({ maxDepth: 3, stringUnit: "binary" }), { maxKeys: 4 })
  .map((it) => JSON.stringify(it));
/** As `JSON.parse`, but a whole number beyond 2^53 stays the digits that were written. */
const exactly = (json) =>
  JSON.parse(json, (_key, value) =>
    typeof value === "number" && /^-?\d+$/.test(String(value)) && !Number.isSafeInteger(value) ? String(value) : value,
  );

test("any reply is calls, an answer or a fault, the same however it is split, and an answer ends up on the screen", () => {
  fc.assert(
    fc.property(protocols, soup, fc.integer({ min: 1, max: 9 }), (protocol, text, chunk) => {
      const { reading, shown } = watch(protocol, text, { chunk });
      const whole = read(protocol, text);
      expect([reading.calls, reading.fault?.code]).toEqual([whole.calls, whole.fault?.code]);
      if (reading.fault) expect(reading.calls).toEqual([]);
      else if (reading.calls.length === 0)
        expect([shown.trim(), reading.text]).toEqual([whole.text.trim(), whole.text]);
      expect(read(protocol, text, { request: { toolChoice: "none" } }).calls).toEqual([]);
    }),
    {
      ...RUNS,
      examples: [
        "<tool_call>\nObservation: <tool_call>",
        "```{\nObservation: a",
        "Action: None\nFinal Answer:\nObservation: a",
      ].map((text) => ["react", text, 1]),
    },
  );
});

test("the scanner agrees with JSON.parse on valid JSON, and finds nothing to repair", () => {
  fc.assert(
    fc.property(objects, (json) => {
      const scanner = new Scanner(json);
      expect(scanner.value()).toEqual(exactly(json));
      expect([...scanner.slips]).toEqual([]);
    }),
    RUNS,
  );
});

test("any arguments survive the trip through text, and no part of them runs", () => {
  fc.assert(
    fc.property(objects, fc.nat(), (json, cut) => {
      const part = json.slice(0, 1 + (cut % (json.length - 1)));
      expect(readCall({ name: "get_time", arguments: part }, []).call.problem).toContain("cut off");
      expect(readJsonReply(part).ok).toBe(false);
      for (const [protocol, lead] of [
        ["react", "Action: get_time\nAction Input: "],
        ["native", "[TOOL_CALLS]get_time[ARGS]"],
      ]) {
        expect(read(protocol, lead + json).calls).toEqual([{ tool: "get_time", input: exactly(json) }]);
        expect(read(protocol, lead + part).fault.code).toBe("cut_off");
      }
    }),
    RUNS,
  );
});

// At this size, a parser that went back over its input would never finish.
test.each(['{"a":', "<tool_call>", "<think>", "<function=get_time><parameter=a>", "Action: get_time\nAction Input: {"])(
  "5 MB of %j runs nothing",
  (unit) => {
    const text = unit.repeat(5_000_000 / unit.length);
    for (const protocol of ["native", "react"]) {
      expect(read(protocol, text, { chunk: 32 }).calls.filter(({ problem }) => !problem)).toEqual([]);
    }
  },
);

test("the number of calls in a text is limited, by name", () => {
  const reading = (count) => read("native", "<tool_call>get_time</tool_call>".repeat(count));
  expect(reading(MAX_TEXT_CALLS).calls).toHaveLength(MAX_TEXT_CALLS);
  expect(reading(MAX_TEXT_CALLS + 1).fault.message).toContain(`limit of ${MAX_TEXT_CALLS} calls`);
});
