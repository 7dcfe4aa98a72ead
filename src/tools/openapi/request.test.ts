import { expect, test } from "vitest";
import { api } from "./api.test-kit.ts";

const LIST = ["blue", "black"];
const OBJECT = { R: 100, G: 200 };
const taking = (path, parameters) => ({ paths: { [path]: { get: { operationId: "a", parameters } } } });
const sending = (type, media) => ({
  paths: { "/a": { post: { operationId: "a", requestBody: { content: { [type]: media } } } } },
});

test.each([
  ["path", "simple", false, "blue,black", "R,100,G,200"],
  ["path", "simple", true, "blue,black", "R=100,G=200"],
  ["path", "label", false, ".blue,black", ".R,100,G,200"],
  ["path", "label", true, ".blue.black", ".R=100.G=200"],
  ["path", "matrix", false, ";c=blue,black", ";c=R,100,G,200"],
  ["path", "matrix", true, ";c=blue;c=black", ";R=100;G=200"],
  ["query", undefined, undefined, "?c=blue&c=black", "?R=100&G=200"],
  ["query", "form", false, "?c=blue,black", "?c=R,100,G,200"],
  ["query", "spaceDelimited", false, "?c=blue%20black", "?c=R%20100%20G%20200"],
  ["query", "pipeDelimited", false, "?c=blue%7Cblack", "?c=R%7C100%7CG%7C200"],
  ["query", "deepObject", true, "?c%5B0%5D=blue&c%5B1%5D=black", "?c%5BR%5D=100&c%5BG%5D=200"],
  ["header", undefined, true, "blue,black", "R=100,G=200"],
  ["cookie", undefined, false, "c=blue,black", "c=R,100,G,200"],
])("a list and an object in a %s, in the style %s, exploded: %s", async (place, style, explode, ...expected) => {
  const { sent } = await api(taking(place === "path" ? "/{c}" : "/", [{ name: "c", in: place, style, explode }]));
  const written = [await sent("a", { c: LIST }), await sent("a", { c: OBJECT })];
  expect(written.map(({ url, headers }) => headers.c ?? headers.cookie ?? url.slice("/v1/".length))).toEqual(expected);
});

test("values stay in their places, and names that clash or that providers refuse are told apart", async () => {
  const { sent, run, named } = await api(
    taking("/a/{id}", [
      { name: "id", in: "query" },
      { name: "filter[名]", in: "query", content: { "application/json": {} } },
      { name: "next", in: "query", allowReserved: true },
      { name: "X-Note", in: "header" },
      { name: "X-HTTP-Method-Override", in: "header" },
    ]),
  );
  expect(Object.keys(named("a").spec.inputSchema.properties)).toEqual(["id", "id_query", "filter", "next", "X-Note"]);
  const { url } = await sent("a", { id: "京?a#b", id_query: "1&x=2", filter: { a: 1 }, next: "/b?c&d" });
  expect(url).toBe("/v1/a/%E4%BA%AC%3Fa%23b?id=1%26x%3D2&filter%5B%E5%90%8D%5D=%7B%22a%22%3A1%7D&next=/b?c%26d");
  await expect(run("a", { id: "1", "X-Note": "a\r\nb: c" })).rejects.toThrow("X-Note is a header");
  await expect(run("a", { id: "1", next: { _method: "DELETE" } })).rejects.toThrow('cannot have the key "_method"');
});

test("a path parameter cannot leave its operation, for one that is not offered either", async () => {
  const { run, requests } = await api("3.0/json/petstore.json", { include: ["getUserByName"] });
  for (const username of [
    "",
    " ",
    ".",
    "..",
    "..;",
    "%2e%2e",
    "../pet/1",
    "a%2Fb",
    "a\\b",
    "a\0",
    "logout",
    "LogOut",
  ]) {
    await expect(run("getUserByName", { username }), username).rejects.toThrow(/cannot|another operation/);
  }
  await run("getUserByName", { username: "a..b" });
  expect(requests).toEqual(["/v1/user/a..b"]);
  const files = await api(taking("/files/{path}", []), { allowSlashes: ["path"] });
  expect((await files.sent("a", { path: "src/a.ts" })).url).toBe("/v1/files/src%2Fa.ts");
  await expect(files.run("a", { path: "src/../../admin" })).rejects.toThrow('".."');
});

test("a long id keeps every digit, out and back", async () => {
  const { run, seen } = await api("3.0/json/petstore.json", {}, (_request, response) =>
    response
      .setHeader("content-type", "application/json")
      .end('{"id":9007199254740993,"n":1.5,"s":"9007199254740993"}'),
  );
  const { data } = await run("placeOrder", { body: { petId: "9007199254740993", status: "placed" } });
  expect(String(seen[0].body)).toBe('{"petId":9007199254740993,"status":"placed"}');
  expect(data.body).toEqual({ id: "9007199254740993", n: 1.5, s: "9007199254740993" });
});

test("a form is written as its encoding says", async () => {
  const media = { schema: { type: "object" }, encoding: { meta: { style: "deepObject" } } };
  const { sent } = await api(sending("application/x-www-form-urlencoded", media));
  const { body } = await sent("a", { body: { name: "a&b 京", tags: LIST, meta: { k: 1 }, address: { zip: 2 } } });
  expect([...new URLSearchParams(String(body))].join(" ")).toBe(
    'name,a&b 京 tags,blue tags,black meta[k],1 address,{"zip":2}',
  );
});

test("files go up in parts that a standard parser reads, or as the whole body", async () => {
  const { sent, run } = await api("3.0/json/petstore.json");
  const file = { name: '猫".png', base64: "iVBORw==", mediaType: "image/png" };
  const { body, headers } = await sent("uploadFile", { petId: 1, body: { additionalMetadata: "正面", file } });
  const form = await new Response(body, { headers: { "content-type": headers["content-type"] } }).formData();
  expect([form.get("additionalMetadata"), form.get("file").name, form.get("file").type]).toEqual([
    "正面",
    file.name,
    "image/png",
  ]);
  expect(Buffer.from(await form.get("file").arrayBuffer()).toString("base64")).toBe(file.base64);
  await expect(run("uploadFile", { petId: 1, body: { file: { base64: "not base64!" } } })).rejects.toThrow(
    "valid base64",
  );
  const raw = await (await api(sending("image/png", {}))).sent("a", { body: { base64: file.base64 } });
  expect([raw.headers["content-type"], raw.body.toString("base64")]).toEqual(["image/png", file.base64]);
});
