import fc from "fast-check";
import { Agent, tool } from "glassloop";
import { scriptedModel } from "glassloop/testing";
import { builtinTools } from "glassloop/tools";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { textOf } from "../../core/index.ts";
import { call, folderOf } from "../../tools/builtin/call.test-kit.ts";
import { BUILT_IN_EXAMPLES } from "./examples/index.ts";
import { focus } from "./focus.ts";
import { isFormula } from "./formula.ts";
import { accepts } from "./gbnf.test-kit.ts";
import { pathsIn } from "./mentions.ts";
import { unitsIn } from "./units.ts";

const action = (name, input) => `Action: ${name}\nAction Input: ${JSON.stringify(input)}`;

/** The requests that a small model gets when it gives these replies. */
async function requestsFor(task, replies = [], { files = {}, ...options } = {}) {
  const script = [...replies, "Final Answer: done"].map((text) => ({ text }));
  const model = scriptedModel(script, { small: true, protocol: "react" });
  await new Agent({ model, tools: builtinTools({ root: folderOf(files) }), ...options }).run(task);
  return model.requests;
}

const grammarFor = async (...run) => (await requestsFor(...run)).at(-1).grammar;

test("a capable model gets every tool and no guidance", async () => {
  const model = scriptedModel([{ text: "done" }]);
  const tools = builtinTools({ root: "." }).filter(({ spec }) => spec.name !== "stock_quote");
  await new Agent({ model, tools }).run("What is 17 * 23?");
  const [request] = model.requests;
  const messages = request.messages.map(({ role, parts }) => [
    role,
    textOf(parts).replace(/\(Today is .*\)/, "(the date)"),
  ]);
  expect({ ...request, messages, tools: request.tools.map(({ name }) => name) }).toMatchSnapshot();
});

test("the calculator's examples are true, and are seen as formulas", async () => {
  const calculator = builtinTools({ root: "." }).find(({ spec }) => spec.name === "calculator");
  for (const { tool, input, result } of BUILT_IN_EXAMPLES.flatMap(({ calls }) => calls)) {
    if (tool !== "calculator") continue;
    expect((await call(calculator, input)).data).toBe(result);
    expect(isFormula(input.expression), input.expression).toBe(true);
  }
});

test("the user's instructions stay, and the default ones go", async () => {
  const [own] = await requestsFor("Multiply 3 by 4", [], { instructions: "Be a pirate." });
  const [usual] = await requestsFor("Multiply 3 by 4");
  expect(own.instructions).toBe("Be a pirate.");
  expect(usual.instructions.length).toBeLessThan(100);
});

describe("calls", () => {
  test("a formula has each number of the task once, in any order, with any operator", async () => {
    const grammar = await grammarFor("Subtract 18 and 4 from 1,250.5");
    const allows = (expression) => accepts(grammar, action("calculator", { expression }));
    expect(["1250.5 - 18 - 4", "18 * (1250.5 + 4)"].filter(allows)).toHaveLength(2);
    expect(["1250.5 - 4", "1250 - 18 - 4", "18 - 18 - 4", "(1250.5 - 18 - 4"].filter(allows)).toEqual([]);
    expect(accepts(grammar, "Final Answer: 7")).toBe(false);
  });

  test.each([
    ["Take 15% off 80.", "80 * (1 - 15%)", ["15 * (1 - 80%)", "80 - 15%"]],
    ["Out of 90 guests, 34 have arrived. How many have not?", "90 - 34", ["34 - 90", "90 + 34"]],
    ["What is 34 minus 90?", "34 - 90", ["34 + 90"]],
    ["Add 3 to 8.", "3 + 8", ["3 ^ 8"]],
    ["The average of 4, 9 and 20, please.", "(4 + 9 + 20) / 3", ["4 + 9 + 20"]],
    ["What is -4 times 6?", "-4 * 6", []],
  ])("a simple problem gets the formula of an example that is worded alike: %s", async (task, right, wrong) => {
    const grammar = await grammarFor(task);
    const allows = (expression) => accepts(grammar, action("calculator", { expression }));
    expect([right, ...wrong].filter(allows)).toEqual([right]);
  });

  test.each([
    ["Is it raining in Portland, Oregon?", "Portland, Oregon", "Portland"],
    ["What is Oslo's weather like?", "Oslo", "Oslo's"],
  ])("a name is given whole and without its possessive: %s", async (task, right, wrong) => {
    const grammar = await grammarFor(task);
    expect([right, wrong].filter((city) => accepts(grammar, action("get_weather", { city })))).toEqual([right]);
  });

  test.each([
    ["Which shelf is the globe on in stock.csv?", "read_file"],
    ["What is the highest shelf in stock.csv?", "analyze_table"],
  ])("a table is read for an entry and analysed for a figure: %s", async (task, name) => {
    const grammar = await grammarFor(task);
    expect(accepts(grammar, action(name, { path: "stock.csv" }))).toBe(true);
    if (name === "read_file") expect(accepts(grammar, action("analyze_table", { path: "stock.csv" }))).toBe(false);
  });

  test("a formula that the task wrote keeps its brackets", async () => {
    const grammar = await grammarFor("Evaluate (1 + 7) * (9 - 5).");
    expect(accepts(grammar, action("calculator", { expression: "(1 + 7) * (9 - 5)" }))).toBe(true);
    expect(accepts(grammar, action("calculator", { expression: "1 + 7 * 9 - 5" }))).toBe(false);
  });

  test("a path is one of the task's, whole, and of a kind that the tool reads", async () => {
    const grammar = await grammarFor("Give me the total of docs/2024/trip.md");
    expect(accepts(grammar, action("read_file", { path: "docs/2024/trip.md" }))).toBe(true);
    expect(accepts(grammar, action("read_file", { path: "trip.md" }))).toBe(false);
    expect(accepts(grammar, action("analyze_table", { path: "docs/2024/trip.md" }))).toBe(false);
  });

  test("a tool with no example is described, and takes its schema's values and the task's words", async () => {
    const input = z.object({
      guest: z.string(),
      nights: z.number().int(),
      room: z.enum(["single", "double"]),
      note: z.string().optional(),
    });
    const book = tool({ name: "calculator", description: "Price a hotel stay", input, effect: "read", run: () => "" });
    const [request] = await requestsFor("Price a hotel stay of 3 nights for Acme Ltd", [], { tools: [book] });
    const allows = (change) =>
      accepts(request.grammar, action("calculator", { guest: "Acme Ltd", nights: 3, room: "double", ...change }));
    expect(request.instructions).toContain("calculator: Price a hotel stay");
    expect(allows({})).toBe(true);
    expect([{ guest: "Globex" }, { nights: 4 }, { room: "suite" }, { note: "hotel" }].filter(allows)).toEqual([]);
  });

  test("where the examples copy a date, the argument is one of the task's", async () => {
    const weekday = tool({
      name: "weekday",
      description: "A date's weekday",
      input: z.object({ date: z.string() }),
      effect: "read",
      run: () => "",
    });
    const examples = [
      {
        task: "Weekday of 2024/01/10?",
        calls: [{ tool: "weekday", input: { date: "2024/01/10" }, result: "Wed" }],
        answer: "Wed",
      },
    ];
    const grammar = await grammarFor("Weekday of 2026/03/01 in Oslo?", [], { tools: [weekday], examples });
    const allows = (date) => accepts(grammar, action("weekday", { date }));
    expect(["2026/03/01", "2026/03", "2026/03/01 in", "2026 / 03 / 01"].filter(allows)).toEqual(["2026/03/01"]);
  });

  test("an example with two calls allows a second, fed by the first one's result", async () => {
    const lookup = (name, result) =>
      tool({ name, description: name, input: z.object({ key: z.string() }), effect: "read", run: () => result });
    const calls = [
      { tool: "owner_of", input: { key: "car" }, result: "Depot" },
      { tool: "phone_of", input: { key: "Depot" }, result: "555" },
    ];
    const options = {
      tools: [lookup("owner_of", "Harbour"), lookup("phone_of", "777")],
      examples: [{ task: "Phone the owner of the car", calls, answer: "555" }],
    };
    const grammar = await grammarFor("Phone the owner of the boat", [action("owner_of", { key: "boat" })], options);
    expect(accepts(grammar, action("phone_of", { key: "Harbour" }))).toBe(true);
  });

  test("whatever a task or a file holds, the grammar is well formed and leaves a way to reply", async () => {
    const text = fc.string({ unit: fc.constantFrom(...'a1 ."\\\n\t(]-/|é北🙂\u0000\ud83d'), maxLength: 30 });
    const isSound = async (words, content) => {
      const files = { "a.txt": content };
      for (const { grammar } of await requestsFor(`Read a.txt ${words}`, [action("read_file", { path: "a.txt" })], {
        files,
      })) {
        expect(grammar.isWellFormed()).toBe(true);
        expect(accepts(grammar, "")).toBe(false);
      }
    };
    await fc.assert(fc.asyncProperty(text, text, isSound), { seed: 3, numRuns: 20 });
  });
});

describe("several calls", () => {
  const lookup = (name, key, run) =>
    tool({ name, description: name, input: z.object({ [key]: z.string() }), effect: "read", run });
  const ticket = { tool: "get_ticket", input: { ticket: "T-1" }, result: { state: "open", device: "D-5" } };
  const device = { tool: "get_device", input: { device: "D-5" }, result: { floor: 2, brand: "Acme" } };
  const desk = {
    tools: [
      lookup("get_ticket", "ticket", () => ({ state: "closed", device: "D-9", previous: "T-3" })),
      lookup("get_device", "device", () => ({ floor: 7, brand: "Globex" })),
    ],
    examples: [
      { task: "Is ticket T-1 open?", calls: [ticket], answer: "It is open." },
      { task: "What brand is the device in ticket T-1?", calls: [ticket, device], answer: "It is Acme." },
    ],
  };
  const asked = [action("get_ticket", { ticket: "T-8" })];

  test("a second lookup is made when the task asks for what only it gives, and takes the same kind of id", async () => {
    const grammar = await grammarFor("Which floor is ticket T-8 about?", asked, desk);
    const allows = (id) => accepts(grammar, action("get_device", { device: id }));
    expect(["D-9", "D-5", "T-3", "T-8"].filter(allows)).toEqual(["D-9"]);
    expect(accepts(grammar, "Final Answer: It is closed.")).toBe(false);
  });

  test("no second lookup is made for a task that only sounds like one", async () => {
    const grammar = await grammarFor("What is the device in ticket T-8?", asked, desk);
    expect(accepts(grammar, "Final Answer: The device is D-9.")).toBe(true);
    expect(accepts(grammar, action("get_device", { device: "D-9" }))).toBe(false);
  });

  test("an id is offered only to the tool whose examples have its kind", async () => {
    const examples = [desk.examples[0], { task: "Where is device D-5?", calls: [device], answer: "On floor 2." }];
    const grammar = await grammarFor("Is D-9 open?", [], { ...desk, examples });
    expect(accepts(grammar, action("get_device", { device: "D-9" }))).toBe(true);
    expect(accepts(grammar, action("get_ticket", { ticket: "D-9" }))).toBe(false);
  });

  const files = { "bus.md": "Zone 3 fare: 7.5", "a.toml": "timeout = 1", "b.toml": "timeout = 2" };
  const read = (path) => action("read_file", { path });

  test("a formula joins the task's number to one of the result's, unless it only names the entry", async () => {
    const grammar = await grammarFor("How much are 9 tickets at the fare in bus.md?", [read("bus.md")], { files });
    const allows = (expression) => accepts(grammar, action("calculator", { expression }));
    expect(["7.5 * 9", "7.5", "9 * 9", "4.5 * 9"].filter(allows)).toEqual(["7.5 * 9"]);
    const named = await grammarFor("How much is the fare for zone 3 in bus.md?", [read("bus.md")], { files });
    expect(accepts(named, "Final Answer: The fare is 7.5.")).toBe(true);
  });

  test("a negative result keeps its sign in a formula", async () => {
    const task = "Add 25 to the limit set in pool.ini.";
    const grammar = await grammarFor(task, [read("pool.ini")], { files: { "pool.ini": "limit = -4" } });
    const allows = (expression) => accepts(grammar, action("calculator", { expression }));
    expect(["(-4) + 25", "4 + 25"].filter(allows)).toEqual(["(-4) + 25"]);
  });

  test("a comparison looks each thing up once, and names one of them", async () => {
    const task = "Is the timeout longer in a.toml or b.toml?";
    const [, second, last] = await requestsFor(task, [read("a.toml"), read("b.toml")], { files });
    expect(["a.toml", "b.toml"].filter((path) => accepts(second.grammar, read(path)))).toEqual(["b.toml"]);
    expect(["b.toml", "c.toml", "2"].filter((name) => accepts(last.grammar, `Final Answer: It is ${name}.`))).toEqual([
      "b.toml",
    ]);
  });

  test.each([
    ["codes.md", { "codes.txt": "" }, true],
    ["codes-2026.txt", { "codes-2025.txt": "" }, false],
    ["codes.md", { "codes.txt": "", "codes.ini": "" }, false],
  ])(
    "an error's suggestion is taken only when it is the one and has the same digits: %s",
    async (path, files, taken) => {
      const grammar = await grammarFor(`What is the gate code in ${path}?`, [read(path)], { files });
      expect(accepts(grammar, read(Object.keys(files)[0]))).toBe(taken);
      expect(accepts(grammar, read(path))).toBe(false);
    },
  );
});

describe("answers", () => {
  const read = [action("read_file", { path: "home.txt" })];

  test("an answer tells something from the result, with no other number and nothing of an example's", async () => {
    const grammar = await grammarFor("What is the gate code in home.txt?", read, {
      files: { "home.txt": "Gate code: 5521\nAlarm: 9" },
    });
    const allows = (answer) => accepts(grammar, `Final Answer: ${answer}`);
    expect(allows("The gate code is 5521.")).toBe(true);
    expect(
      ["The gate code is 552.", "The gate code is 7316.", "The gate code is 9.", "The gate code is."].filter(allows),
    ).toEqual([]);
    expect(accepts(grammar, read[0])).toBe(false);
  });

  test("after a failure the only answer is the error", async () => {
    const last = (await requestsFor("What is the gate code in home.txt?", read)).at(-1);
    const error = textOf(last.messages.at(-1).parts).replace("Observation: ", "");
    expect(error).toMatch(/^Error: .*home\.txt/);
    expect(accepts(last.grammar, `Final Answer: ${error}`)).toBe(true);
    expect(accepts(last.grammar, "Final Answer: The gate code is 1234.")).toBe(false);
  });

  test("a task that is nearest to an example with no call may be answered at once", async () => {
    expect(accepts(await grammarFor("What is the capital of Peru?"), "Final Answer: Lima.")).toBe(true);
  });
});

test.each([
  ["See data/q1-2025.csv.", ["data/q1-2025.csv"]],
  ['What\'s in "my notes.txt" (or ./b/.env)?', ["my notes.txt", "./b/.env"]],
  ["请计算data/sales.csv的总额", ["data/sales.csv"]],
  ["读取 笔记/会议.md 的内容", ["笔记/会议.md"]],
  ["Who is named in LICENSE?", ["LICENSE"]],
  ["At 60 km/h, see https://example.org/a.html or mail ann@example.org", []],
  ["Divide 144/12 by 2.5, e.g. by hand.", []],
])("the paths in %s", (text, paths) => {
  expect(pathsIn(text)).toEqual(paths);
});

test.each([
  ["prose", "Dr. Wu leads the team. It meets on Fridays.", "Who leads?", "Dr. Wu leads the team."],
  ["nested keys", "web:\n  port: 80\ndb:\n  port: 54\n", "the db port", "port: 54"],
  ["sections", "[a]\r\nsize=1\r\n[cache]\r\nsize=2", "cache size", "size=2"],
  ["a table", "item,aisle\nsaw,B2\nrope,D7", "Where is the rope?", "aisle: D7"],
  ["one line of JSON", '{"a":{"id":1},"owner":{"id":2,"on":true}}', "the owner", "id: 2, on: true"],
  ["the field that is named", '{"floor":2,"brand":"Acme"}', "Which brand?", "brand: Acme"],
  ["a title", "Office wifi notes\n\nName: Guest\nPassword: x1", "the office wifi password", "Password: x1"],
  [
    "a line that repeats the task",
    "Project: Kite\nOwner: Ops\nDeadline: May",
    "project Kite's deadline",
    "Deadline: May",
  ],
  ["a value under its label", "Code: 1\nPassword\nx1\nRoom: 2", "the password", "x1"],
  ["a sentence that confirms the task", "Pets are allowed.\nSmoking is not.", "Are pets allowed?", "Pets are allowed."],
  ["a synonym", "Doors open at nine.\nThe fee is 4.", "What does it cost?", "The fee is 4."],
  ["a Chinese word for an English field", '{"price":4,"stock":9}', "库存是多少？", "stock: 9"],
  ["the kind of value", "It is red.\nIt seats 12.", "How many?", "It seats 12."],
  [
    "the question, not its lead-in",
    '{"owner":"Ops","status":"open"}',
    "The owner rang. What stage is it at?",
    "status: open",
  ],
  ["no shared word", "one\ntwo", "Anything?", "one\ntwo"],
])("a result is cut to the passage that the task asks about: %s", (_name, result, task, shown) => {
  expect(focus(result, task)).toBe(shown);
});

test("lines like the examples' results win over one that shares a word with the task", () => {
  const samples = ["sky: fog, celsius: 3, wind: 1", "sky: rain, celsius: 9, wind: 4"];
  const reading = "sky: clear, celsius: 20, wind: 2";
  expect(focus(`place: Oslo\n${reading}`, "Tell me about Oslo", samples)).toBe(reading);
});

test.each([
  ["What is the total?", "kg: sum 9"],
  ["The average price, please", "cost: mean 20"],
  ["What does the heaviest weigh?", "kg: max 6"],
  ["Which is the lowest total cost?", "cost: min 10"],
  ["How many kg are there?", "kg: sum 9"],
  ["How many crates are there?", "rows: 3"],
  ["What is the total number of rows?", "rows: 3"],
  ["最低 cost 是多少？", "cost: min 10"],
])("a table's report is cut to the figure that the task asks for: %s", async (task, shown) => {
  const root = folderOf({ "a.csv": "crate,kg,cost\nx,1,10\ny,2,\nz,6,30\n" });
  const analyze = builtinTools({ root }).find(({ spec }) => spec.name === "analyze_table");
  expect(focus((await call(analyze, { path: "a.csv" })).data, task)).toBe(shown);
});

test.each([
  ["How many miles is 12 km?", ["km", "miles"], { from: "km", to: "miles" }],
  ["£20 in yen", ["JPY", "GBP", "USD"], { from: "GBP", to: "JPY" }],
  ["300 美元是多少人民币？", ["CNY", "USD"], { from: "USD", to: "CNY" }],
  ["From km to miles", ["km", "miles"], {}],
  ["12 km or 9 miles?", ["km", "miles"], {}],
])("a conversion is from the unit beside the number, when that is clear: %s", (task, choices, units) => {
  expect(unitsIn(task, { amount: { type: "number" }, from: { enum: choices }, to: { enum: choices } })).toEqual(units);
});
