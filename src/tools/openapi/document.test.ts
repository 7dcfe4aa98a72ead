import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Agent } from "../../runtime/agent.ts";
import { scriptedModel } from "../../testing/index.ts";
import { folderOf } from "../builtin/call.test-kit.ts";
import { protectedPaths } from "../builtin/files/protected-paths.ts";
import { api, EXAMPLES, recording } from "./api.test-kit.ts";
import { openapiTools } from "./index.ts";

const baseURL = "https://api.example.com";
const specsOf = async (file) => (await openapiTools(file, { baseURL })).map(({ spec }) => spec);
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const posting = (schema, schemas = {}) => ({
  paths: { "/a": { post: { operationId: "a", requestBody: { content: { "application/json": { schema } } } } } },
  components: { schemas },
});

test("every operation of every example document becomes a tool whose schema stands alone", async () => {
  const files = ["3.0/json", "3.1/json"]
    .flatMap((folder) => readdirSync(join(EXAMPLES, folder)).map((name) => join(EXAMPLES, folder, name)))
    .filter((file) => file.endsWith(".json") && !file.endsWith("webhooks.json"));
  expect(files.length).toBeGreaterThan(45);
  for (const file of files) {
    const warnings = [];
    const tools = await openapiTools(file, { baseURL, onWarning: (each) => warnings.push(each) });
    const methods = Object.values(JSON.parse(readFileSync(file, "utf8")).paths).flatMap(Object.keys);
    expect(warnings, file).toEqual([]);
    expect(tools.length, file).toBeGreaterThanOrEqual(
      methods.filter((it) => /^(get|put|post|patch|delete)$/.test(it)).length,
    );
    expect(new Set(tools.map(({ spec }) => spec.name)).size, file).toBe(tools.length);
    for (const { spec, validate } of tools) {
      const references = JSON.stringify(spec.inputSchema).matchAll(/"\$ref":"(.*?)"/g);
      for (const [, to] of references) expect(spec.inputSchema.$defs, to).toHaveProperty([to.replace("#/$defs/", "")]);
      expect(spec.effect).toBe(spec.description.includes("(GET ") ? "read" : "write");
      expect((await validate({ body: {}, unheard_of: 1 })).ok).toBe(false);
    }
  }
});

test("YAML, with a BOM and CRLF too, gives the tools that JSON does, and the file becomes read-only", async () => {
  const yaml = readFileSync(join(EXAMPLES, "3.0/yaml/petstore-expanded.yaml"), "utf8");
  const file = join(folderOf({ "api.yaml": `\uFEFF${yaml.replaceAll("\n", "\r\n")}` }), "api.yaml");
  expect(await specsOf(file)).toEqual(await specsOf(join(EXAMPLES, "3.0/json/petstore-expanded.json")));
  expect(protectedPaths().get(file)).toBe("read-only");
});

test.each([
  ["", /it is empty/],
  ['{"swagger":"2.0"}', /Swagger 2/],
  ['// Ours\n{"openapi": "3.1.0"\n"paths": {}}', /not valid JSON at line 3/],
  ["openapi: 3.1\npaths: { /a: { get: { parameters: [{ name: q, in: body }] } } }", /parameter "q" needs/],
  ["<html></html>", /no "openapi" field/],
  ["openapi: 3.0.0\npaths:\n  /a: [\n", /at line \d/],
  ["openapi: 3.0.0\npaths: &a\n  /a: *a\n", /aliases would be too large, or endless/],
  ["openapi: 3.1\npaths: { /a: { get: {} } }", /no whole address for its server. Set `baseURL`/],
  ["openapi: 3.0\nservers: [{ url: 'http://example.com' }]\npaths: { /a: { get: {} } }", /unencrypted/],
])("a document that cannot be used is refused with the cause: %#", async (text, message) => {
  const file = join(folderOf({ api: text }), "api");
  await expect(openapiTools(file, { credentials: "key" })).rejects.toThrow(message);
});

test("a fetched document's relative server is beside it, and an outside reference is not fetched", async () => {
  const server = await recording((_request, response) => {
    const outside = { get: { parameters: [{ $ref: `${server.url}/more.json#/a` }] } };
    const servers = [{ url: "/{version}", variables: { version: { default: "v2" } } }];
    response.end(JSON.stringify({ openapi: "3.1.0", servers, paths: { "/a": { get: {} }, "/b": outside } }));
  });
  const warnings = [];
  const tools = await openapiTools(`${server.url}/docs/api.json`, { onWarning: (each) => warnings.push(each) });
  await tools[0].run({}, { signal: new AbortController().signal });
  expect(server.requests).toEqual(["/docs/api.json", "/v2/a"]);
  expect([tools.length, warnings]).toEqual([1, [expect.stringMatching(/GET \/b .* outside the document/)]]);
});

test("circular and inherited schemas are checked at any depth, without what only the server writes", async () => {
  const { named } = await api(
    posting(ref("Pet"), {
      Pet: {
        oneOf: [ref("Cat")],
        required: ["id", "name"],
        properties: { id: { readOnly: true }, name: { type: "string" } },
      },
      Cat: {
        allOf: [
          ref("Pet"),
          {
            properties: {
              mother: { nullable: true, type: "object", allOf: [ref("Cat")] },
              age: { type: "number", minimum: 0, exclusiveMinimum: true },
            },
          },
        ],
      },
    }),
  );
  const check = (grandmother) =>
    named("a").validate({ body: { name: "a", mother: { name: "b", mother: grandmother } } });
  const verdicts = await Promise.all([null, { name: "c", age: 1 }, { name: "c", age: 0 }, {}].map(check));
  expect(verdicts.map(({ ok }) => ok)).toEqual([true, true, false, false]);
  expect(JSON.stringify(named("a").spec)).not.toContain('"id"');
});

test("an API in which every schema leads to every other gives definitions of a bounded size", async () => {
  const names = Array.from({ length: 2_000 }, (_, at) => `Type${at}`);
  const linked = (at) => ({ properties: { a: ref(names[(at * 2 + 1) % 2_000]), b: ref(names[(at * 2 + 2) % 2_000]) } });
  const { named } = await api(posting(ref("Type0"), Object.fromEntries(names.map((name, at) => [name, linked(at)]))));
  const shown = JSON.stringify(named("a").spec);
  expect(shown.length).toBeLessThan(30_000);
  expect(shown).toContain("too deep to show");
});

test("operations are chosen by name, tag or method, and a misspelt one is refused", async () => {
  const { tools } = await api("3.0/json/petstore.json", { include: ["store"], exclude: ["DELETE", "getInventory"] });
  expect(tools.map(({ spec }) => spec.name)).toEqual(["placeOrder", "getOrderById"]);
  await expect(api("3.0/json/petstore.json", { exclude: ["deletePets"] })).rejects.toThrow("no deletePets");
});

test("of 200 operations, the model finds one by search and calls it", async () => {
  const paths = Array.from({ length: 200 }, (_, at) => [
    `/things${at}/{id}`,
    { get: { summary: at === 137 ? "Track a parcel" : `Read record kind ${at}` } },
  ]);
  const { tools, requests } = await api({ paths: Object.fromEntries(paths) });
  const model = scriptedModel([
    { tool: "search_tools", input: { query: "parcel" } },
    { tool: "call_tool", input: { name: "get_things137_id", input: { id: "7" } } },
    "Done.",
  ]);
  const { steps } = await new Agent({ model, tools }).run("Where is parcel 7?");
  expect(steps[0].observations[0].data[0].name).toBe("get_things137_id");
  expect(requests).toEqual(["/v1/things137/7"]);
});
