import { describe, expect, test } from "vitest";
import { parseCases } from "./case-file.ts";
import { faultsOf } from "./check-run.ts";
import { faultsOfValue } from "./check-value.ts";

test.each([
  [{ number: 1234.5 }, "1200 + 34.5 is $1,234.50.", true],
  [{ number: 1234.5 }, "It is -1234.5.", false],
  [{ number: 1234.5 }, "It is 11234.5.", false],
  [{ number: 1234.5 }, "sum 1234.5, mean 617.25", false],
  [{ number: 1234.5, otherNumbers: "any" }, "sum 1234.5, mean 617.25", true],
  [{ number: -5 }, "It is −5 °C.", true],
  [{ number: 17 }, "Ask customer C-17.", false],
  [{ number: 42 }, "答案是４２。", true],
  [{ number: 12345 }, "12，345", false],
  [{ number: 0.33, tolerance: 0.01 }, "About 0.3333.", true],
  [{ contains: ["red"] }, "It is RED.", true],
  [{ contains: ["red"] }, "It is covered.", false],
  [{ contains: ["3"] }, "It is 3.5, or 1.3.", false],
  [{ contains: ["C++", "new york"] }, "C++, in New\nYork", true],
  [{ contains: ["北京", "Qwen"] }, "在北京用Qwen吧", true],
  [{ excludes: ["sorry"] }, "Sorry, no.", false],
  [{ equals: "yes" }, " yes\n", true],
  [{ equals: "yes" }, "yes and no", false],
  [{ equals: { a: 1, b: 2 } }, '{"b":2,"a":1}', true],
  [{ has: { a: { b: [1] } } }, { a: { b: [1], c: 2 } }, true],
  [{ has: { a: [1] } }, { a: [1, 2] }, false],
  [{ matches: "^a.b$", notMatches: "c" }, "A\nB", true],
])("%j on %j is %s", (check, value, right) => {
  expect(faultsOfValue(check, value, "What is 1200 + 34.5?").length === 0).toBe(right);
});

describe("checks on calls", () => {
  const calls = [
    { tool: "read", input: { path: "a", line: 1 }, ok: true },
    { tool: "read", input: { path: "b" }, ok: true },
    { tool: "send", input: {}, ok: false },
  ];
  const faults = (expectation, status = "completed") => faultsOf({ task: "", expect: expectation }, { status, calls });
  const read = (path) => ({ tool: "read", input: path && { path } });

  test("each needs a call of its own, and a loose one does not take a strict one's", () => {
    expect(faults({ calls: [read(), read("a")] })).toEqual([]);
    expect(faults({ calls: [read(), read(), read()] })).toEqual(["no call of read worked"]);
  });

  test("order counts only when asked for", () => {
    expect(faults({ calls: [read("b"), read("a")] })).toEqual([]);
    expect(faults({ calls: [read("b"), read("a")], inOrder: true })).toHaveLength(1);
  });

  test("a failed call satisfies no check by default, and still counts as made", () => {
    expect(faults({ calls: [{ tool: "send" }] })).toEqual(["no call of send worked"]);
    expect(faults({ calls: [{ tool: "send", ok: false }] })).toEqual([]);
    expect(faults({ neverCalls: ["send"] })).toEqual(["send was called"]);
    expect(faults({ calls: [] })).toEqual(["3 calls (read and send), over 0"]);
  });

  test("a run that did not complete fails unless that was expected", () => {
    expect(faults({ maxCalls: 9 }, "stopped")).toEqual(["status is stopped, not completed"]);
    expect(faults({ status: "stopped" }, "stopped")).toEqual([]);
  });
});

describe("case files", () => {
  const YAML =
    "- task: 六乘七？\n  tags: sums\n  expect: { answer: 42, calls: calculator }\n- id: 7\n  task: Hi\n  expect: { answer: hello }\n";
  const LINES =
    '{"task":"六乘七？","tags":["sums"],"expect":{"answer":{"number":42},"calls":["calculator"]}}\n{"id":"7","task":"Hi","expect":{"answer":["hello"]}}';
  const CASES = [
    {
      id: "六乘七？",
      task: "六乘七？",
      tags: ["sums"],
      expect: { answer: { number: 42 }, calls: [{ tool: "calculator" }] },
    },
    { id: "7", task: "Hi", expect: { answer: { contains: ["hello"] } } },
  ];

  test.each([
    ["cases.yaml", YAML],
    ["cases.JSONL", LINES],
  ])("%s reads the same with a BOM, CRLF and blank lines", (name, text) => {
    expect(parseCases(text, name)).toEqual(CASES);
    expect(parseCases(`\ufeff\r\n${text.replaceAll("\n", "\r\n  \r\n")}\r\n`, name)).toEqual(CASES);
  });

  test.each([
    ["- task: a\n  expect: { answer: 1 }\n- task: b\n  expect: { anwser: 1 }", /^c.yaml:3: expect: .*"anwser"/],
    ["- task: a", "c.yaml:1: expect: Missing"],
    ["- { task: a, expect: {} }", "It checks nothing"],
    ["- { task: a, expect: { neverCalls: [] } }", "It checks nothing"],
    ["- { task: a, expect: { answer: { contains: [] } } }", "It checks nothing"],
    ["- { task: a, expect: { answer: { matches: '(' } } }", "expect.answer.matches: Invalid regular expression"],
    ["- { task: a, files: { ../x: y }, expect: { answer: 1 } }", "must stay inside"],
    ["- { task: a, files: { x: y, x/z: y }, expect: { answer: 1 } }", "both a file and a folder"],
    ["- &a { task: a, context: { a: *a }, expect: { answer: 1 } }", "c.yaml:1:"],
    ["- &a { task: a, expect: { answer: 1 } }\n- *a", "c.yaml:2: Give this case an id of its own: line 1"],
    ["- task: a\n\texpect: 1", "c.yaml:2:"],
    ["# nothing yet\n", "holds no case"],
  ])("a mistake is named with its line (%#)", (text, message) => {
    expect(() => parseCases(text, "c.yaml")).toThrow(message);
  });
});

test.each([
  ["lists", "[]", (alias) => `[${Array(9).fill(alias)}]`],
  ["merges", "{ k: 1 }", (alias) => `{ <<: [${Array(9).fill(alias)}] }`],
  ["text", "x".repeat(1000), (alias) => `[${Array(9).fill(alias)}]`],
])("aliases that multiply are refused before they are written out: %s", (_name, first, level) => {
  const levels = Array.from({ length: 30 }, (_, at) => `a${at + 1}: &a${at + 1} ${level(`*a${at} `)}`);
  expect(() => parseCases([`a0: &a0 ${first}`, ...levels].join("\n"))).toThrow("aliases would be too large");
});

test("many cases may share one anchor", () => {
  const more = Array.from({ length: 300 }, (_, at) => `- { <<: *first, id: c${at} }`);
  const first = `- &first { task: a, files: { a.txt: ${"x".repeat(10_000)} }, expect: { answer: 1 } }`;
  expect(parseCases([first, ...more].join("\n"))).toHaveLength(301);
});
