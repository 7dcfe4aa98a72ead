import { describe, expect, test } from "vitest";
import { z } from "zod";
import { scripted } from "../runtime/agent.test-kit.ts";
import { outsideSchema, resultValidatorOf, toJsonSchema, validatorOf } from "./schema.ts";
import { tool } from "./tool.ts";

const shown = (schema) => toJsonSchema(z.object({ a: schema }), "It").properties.a;
const check = (schema, value) => validatorOf(schema)(value);
const field = (schema, a) => check(z.object({ a: schema }), { a });
const json = (a) => ({ type: "object", properties: { a } });
const fits = (value) => ({ ok: true, value });
const refused = (words) => ({ ok: false, problem: expect.stringContaining(words) });

describe("a model is shown", () => {
  test.each([
    [z.int(), { type: "integer" }],
    [z.int().min(1), { type: "integer", minimum: 1 }],
    [z.email(), { type: "string", format: "email" }],
    [z.uuid(), { type: "string", format: "uuid" }],
    [z.iso.date(), { type: "string", format: "date" }],
    [z.iso.datetime({ offset: true }), { type: "string", format: "date-time" }],
    [z.iso.datetime(), { type: "string", format: "date-time", description: "Written like 2030-01-31T08:00:00Z" }],
    [z.iso.datetime({ local: true }), { type: "string", description: "Written like 2030-01-31T08:00:00" }],
    [z.string().regex(/^[A-Z]{3}$/), { type: "string", pattern: "^[A-Z]{3}$" }],
    [z.record(z.string(), z.int()), { type: "object", additionalProperties: { type: "integer" } }],
    [z.coerce.date().describe("From"), { type: "string", format: "date-time", description: "From" }],
    [z.set(z.int()), { type: "array", items: { type: "integer" } }],
  ])("no noise %#", (schema, expected) => expect(shown(schema)).toEqual(expected));

  test("what an outside schema says, and nothing else", () => {
    const staff = `^[a-z]+\\.[a-z]+@(?:${"sales|support|billing|legal|research|operations"})\\.example\\.org$`;
    const properties = {
      title: { title: "Title", type: "string", default: null, $comment: "x" },
      $schema: { title: "Heading of the page", maximum: 2 ** 63, minimum: 0, default: { $schema: 1 } },
      to: { format: "email", pattern: staff },
    };
    expect(toJsonSchema({ $schema: "x", properties, required: [], additionalProperties: true }, "It")).toEqual({
      properties: {
        title: { type: "string" },
        $schema: { title: "Heading of the page", minimum: 0, default: { $schema: 1 } },
        to: { format: "email", pattern: staff },
      },
      additionalProperties: true,
    });
  });

  test("less than is checked", async () => {
    expect(await check(z.toJSONSchema(z.object({ a: z.int() })), { a: 1e17 })).toEqual(refused("a:"));
    expect(await field(z.email(), "nobody")).toEqual(refused("a:"));
  });
});

describe("null", () => {
  const shape = z.strictObject({
    q: z.string(),
    page: z.int().optional(),
    note: z.string().nullish(),
    rows: z.array(z.object({ n: z.number().optional(), any: z.any().optional() })).optional(),
    by: z
      .discriminatedUnion("kind", [
        z.object({ kind: z.literal("a"), x: z.string().optional() }),
        z.object({ kind: z.literal("b"), x: z.string().nullable() }),
      ])
      .optional(),
  });
  const standard = { "~standard": { ...shape["~standard"], vendor: "other" } };

  test.each([
    ["Zod", shape],
    ["Standard Schema", standard],
    ["JSON Schema", z.toJSONSchema(shape, { reused: "ref" })],
  ])("is absence for an optional argument in %s, unless null is allowed", async (_name, schema) => {
    const given = { q: "a", page: null, note: null, rows: [{ n: null, any: null }], by: { kind: "a", x: null } };
    expect(await check(schema, given)).toEqual(fits({ q: "a", note: null, rows: [{ any: null }], by: { kind: "a" } }));
    expect(given.page).toBeNull();
    const other = { q: "a", by: { kind: "b", x: null } };
    expect(await check(schema, other)).toEqual(fits(other));
    for (const bad of [{ q: null }, { q: "a", rows: [null] }, { q: "a", unknown: null }]) {
      expect((await check(schema, bad)).ok).toBe(false);
    }
  });

  test("lets a default apply, and is never coerced", async () => {
    expect(await field(z.int().default(3), null)).toEqual(fits({ a: 3 }));
    expect(await field(z.coerce.number().optional(), null)).toEqual(fits({}));
    expect(await check(json({ type: "string", nullable: true }), { a: null })).toEqual(fits({ a: null }));
  });

  test("in a tool's result is checked as it is", async () => {
    expect((await resultValidatorOf(shape)({ q: "a", page: null })).ok).toBe(false);
    const at = new Date();
    expect(await resultValidatorOf(z.object({ at: z.date(), f: z.symbol().optional() }))({ at })).toEqual(fits({ at }));
  });
});

describe("a type that JSON lacks", () => {
  const day = new Date("2024-03-01T00:00:00Z");
  test.each([
    [z.coerce.date(), "2024-03-01", day],
    [z.date().optional(), "2024-03-01T08:00:00+08:00", day],
    [z.date().nullable(), null, null],
    [z.array(z.object({ at: z.date() })), [{ at: "2024-03-01" }], [{ at: day }]],
    [z.union([z.date(), z.literal("now")]), "now", "now"],
    [z.bigint(), "7312345678901234567", 7312345678901234567n],
    [z.int64(), 5, 5n],
    [z.literal(5n), "5", 5n],
    [z.set(z.date()), ["2024-03-01"], new Set([day])],
    [z.map(z.string(), z.bigint()), { k: "1" }, new Map([["k", 1n]])],
    [z.map(z.int(), z.string()), [[1, "v"]], new Map([[1, "v"]])],
    [z.instanceof(URL), "https://example.com/a", new URL("https://example.com/a")],
    [z.instanceof(Uint8Array), "aGk=", Buffer.from("hi")],
  ])("reaches the tool as itself %#", async (schema, given, a) => {
    expect(JSON.stringify(shown(schema))).not.toContain("glassloop");
    expect(await field(schema, given)).toEqual(fits({ a }));
  });

  test.each(["2024-02-30", "May 3", "2024-03-01T08:00:00", null, 0])("is not guessed from %j", async (given) => {
    expect(await field(z.coerce.date(), given)).toEqual(refused("a: Expected a date such as"));
  });

  test("is refused at once when no model could write it", () => {
    expect(() => shown(z.symbol())).toThrow('a model cannot write a value of the type "symbol"');
  });
});

test.each([
  [z.string(), "7312345678901234567", "7312345678901234567"],
  [z.bigint(), "7312345678901234567", 7312345678901234567n],
  [z.any(), "-9007199254740993", "-9007199254740993"],
  [z.number(), "1000000000000000000", 1e18],
  [z.number(), "602214076000000000000000", 6.02214076e23],
  [z.number(), "0.30000000000000004", 0.30000000000000004],
  [z.number(), "7312345678901234567", undefined],
  [z.number(), "7312345678901235000.0", undefined],
  [z.int(), '"9007199254740993"', undefined],
])("a long number is exact or refused %#", async (id, written, expected) => {
  const got: unknown[] = [];
  const run = (input) => got.push(input.id);
  const tools = [tool({ name: "find", description: "", effect: "read", input: z.object({ id }), run })];
  const { agent, model } = scripted([{ calls: [{ tool: "find", input: `{"id": ${written}}` }] }, "ok"], { tools });
  await agent.run("Find it");
  expect(got).toEqual(expected === undefined ? [] : [expected]);
  if (expected === undefined) expect(JSON.stringify(model.requests[1])).toContain("more digits than the number in id");
});

describe("a schema from outside", () => {
  const outside = (a, value) => check(outsideSchema(json({ type: "string", ...a })), { a: value });

  test("has its formats read as annotations", async () => {
    expect((await outside({ format: "date-time" }, "2024-03-01 08:00")).ok).toBe(true);
    expect((await check(json({ format: "date-time" }), { a: "soon" })).ok).toBe(false);
    expect((await check(json({ format: "uri" }), { a: "https://zh.wikipedia.org/wiki/北京" })).ok).toBe(true);
    expect((await check(json({ format: "uri" }), { a: "no address" })).ok).toBe(false);
  });

  test("has a pattern enforced if it can be compiled, and otherwise left to its server", async () => {
    for (const pattern of ["^[a-z\\_\\-]+$", "^[\\w-.]+$"]) {
      expect([(await outside({ pattern }, "a_b-c")).ok, (await outside({ pattern }, "a b")).ok]).toEqual([true, false]);
    }
    expect((await outside({ pattern: "(?P<id>\\d+)\\Z" }, "12")).ok).toBe(true);
    expect((await outside({ pattern: "^\\w+$" }, "北京")).ok).toBe(true);
    expect((await outside({ pattern: "^\\w+$" }, "a b")).ok).toBe(false);
    const keyed = { patternProperties: { "\\Ax": { type: "string" } }, additionalProperties: false };
    expect((await check(outsideSchema(keyed), { x: "1" })).ok).toBe(true);
  });
});

describe("checking ends", () => {
  const question = "What is the weather going to be like in Beijing tomorrow?";
  test.each([
    ["Zod", z.object({ a: z.string().regex(/^(\w+\s?)*$/) })],
    ["JSON Schema", json({ type: "string", pattern: "^(\\w+\\s?)*$" })],
    ["a refinement", z.object({ a: z.string().refine((text) => /^(\w+\s?)*$/.test(text)) })],
  ])("on a catastrophic pattern in %s", async (_name, schema) => {
    const validate = validatorOf(schema);
    expect(await validate({ a: "plain words" })).toEqual(fits({ a: "plain words" }));
    expect(await validate({ a: question })).toEqual(refused("took too long"));
  });

  test("early on a huge value that is wrong, and names a real place", async () => {
    let checked = 0;
    const item = z.preprocess((value) => {
      checked++;
      return value;
    }, z.string());
    const a = Array.from({ length: 50_000 }, (_, index) => (index < 1000 ? "fine" : 0));
    expect(await field(z.array(item), a)).toEqual(refused("a.1020: Invalid input"));
    expect(checked).toBeLessThan(1000);
    expect(await check(json({ items: { type: "string" } }), { a })).toEqual(refused("a.1000: "));
  });

  test("with a yes for a large value that is right", async () => {
    const a = Array.from({ length: 5000 }, (_, index) => index);
    const isRun = (list, context) => list[30] === 30 || context.addIssue({ code: "custom", path: [30] });
    expect((await field(z.array(z.int()).length(5000).superRefine(isRun), a)).ok).toBe(true);
  });
});
