import { scriptedModel } from "glassloop/testing";
import { expect, test } from "vitest";
import { ask } from "./ask.ts";
import { parsePython } from "./python-json.ts";
import { sampleOf } from "./records.ts";
import { argumentFits, passes } from "./score.ts";

test.each([
  ["integer", "[7]", "7", true],
  ["integer", "[7]", "7.0", false],
  ["integer", "[7]", '"7"', false],
  ["integer", "[1]", "true", false],
  ["float", "[7.0]", "7", true],
  ["array float", "[[3.0,4.0]]", "[3,4]", false],
  ["array float", '[[3.0,4.0],""]', "[3,4]", true],
  ["array string", '[["x"],""]', "[]", true],
  ["array string", '[["x","y"]]', '["y","x"]', false],
  ["string", '["x",""]', '""', true],
  ["string", '["x",""]', "null", false],
  ["string", '["",null]', "null", true],
  ["string", '["San Jose, CA 1.5"]', '"san-jose ca 15"', true],
  ["string", '[null,"Xyz"]', '"xyz"', false],
  ["any", "[7]", "7", true],
  ["any", '["7"]', "7", false],
  ["dict", '[{"on":[1]}]', '{"on":true}', true],
  ["dict", '[{"tags":[["X"]]}]', '{"tags":["x"]}', false],
  ["dict", '[""]', "{}", false],
  ["array dict", '[[{"a":["X"],"b":["",2]}]]', '[{"a":"x"}]', true],
])("a %s that accepts %s, given %s: %s", (declared, accepted, given, verdict) => {
  const [type, item] = declared.split(" ");
  expect(argumentFits({ type, items: { type: item } }, parsePython(accepted), parsePython(given))).toBe(verdict);
});

const parameters = {
  type: "dict",
  properties: { side: { type: "integer" }, unit: { type: "string" } },
  required: ["side"],
};
const functions = [{ name: "shapes.area", description: "The area of a square", parameters }];
const wanted = (...side) => ({ name: "shapes.area", accepted: { side, unit: ["m", ""] } });
const call = (input) => ({ name: "shapes.area", input });

test("a record needs exactly its calls, in any order, with no argument missing or unknown", () => {
  const record = { functions, expected: [wanted(2), wanted(3)] };
  expect(passes(record, [call({ side: 3, unit: "M" }), call({ side: 2 })])).toBe(true);
  for (const second of [[], [call({ side: 2 })], [call({})], [call({ side: 3, colour: "red" })]]) {
    expect(passes(record, [call({ side: 2 }), ...second])).toBe(false);
  }
  expect(passes({ functions, expected: [wanted(2, 3), wanted(2)] }, [call({ side: 2 }), call({ side: 3 })])).toBe(
    false,
  );
});

test.each([
  [[wanted(4)], { tool: "shapes.area", input: { side: 4 } }, true],
  [[wanted(4)], { tool: "shapes.area", input: { side: 5 } }, false],
  [[wanted(4)], "Sixteen.", false],
  [[], "That is not about squares.", true],
  [[], { tool: "invented", input: {} }, false],
])("only the first reply is scored (%#)", async (expected, first, right) => {
  const model = scriptedModel([first, { tool: "shapes.area", input: { side: 4 } }]);
  const { status, faults } = await ask(
    { messages: [{ role: "user", content: "Area?" }], functions, expected },
    { model },
  );
  expect([status, faults.length === 0, model.requests.length]).toEqual(["completed", right, 1]);
});

test("a sample depends on its seed, and not on the order of the records", () => {
  const records = Array.from({ length: 50 }, (_, id) => ({ id: `r${id}` }));
  expect(sampleOf(records.toReversed(), 10, "1")).toEqual(sampleOf(records, 20, "1").slice(0, 10));
  expect(sampleOf(records, 10, "2")).not.toEqual(sampleOf(records, 10, "1"));
});
