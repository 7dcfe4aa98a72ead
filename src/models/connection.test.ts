import dns from "node:dns";
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { setImmediate } from "node:timers/promises";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { ask, fails, KEY, listen, refuses, says, serve, signal } from "./provider.test-kit.ts";
import { resolveEmbedder, resolveModel } from "./resolve.ts";

const OK = says("好");
const NO_ROUTE = fails(404, { detail: "Not Found" });

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  vi.useRealTimers();
});

describe("a key", () => {
  test.each([
    ["deepseek/m", "/v1/chat/completions", { authorization: `Bearer ${KEY}` }],
    ["azure/m", "/v1/chat/completions", { "api-key": KEY }],
    ["anthropic/m", "/v1/messages", { "x-api-key": KEY, "anthropic-version": "2023-06-01" }],
  ])("is sent as %s wants it", async (spec, path, headers) => {
    const { model, requests } = await serve([refuses(400, "No")], spec);
    await expect(ask(model)).rejects.toThrow("No");
    expect(requests).toMatchObject([{ path, headers }]);
  });

  test("from a provider's variable goes only to an address tied to it", async () => {
    const { baseURL, requests } = await serve([OK]);
    await ask(resolveModel("vllm/m", { baseURL }, { VLLM_API_KEY: KEY, OPENAI_API_KEY: KEY }));
    await ask(resolveModel("vllm/m", {}, { VLLM_API_KEY: KEY, VLLM_BASE_URL: baseURL }));
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([undefined, `Bearer ${KEY}`]);
  });

  test.each([{}, { fetch }])("does not follow a redirect", async (settings) => {
    const elsewhere = await serve([OK]);
    const { model } = await serve([{ status: 307, headers: { location: elsewhere.baseURL } }], "m", settings);
    await expect(ask(model)).rejects.toThrow(`moved to ${elsewhere.baseURL}`);
    expect(elsewhere.requests).toEqual([]);
  });
});

describe("a connection", () => {
  const secureAt = (port) => resolveModel("m", { baseURL: `https://127.0.0.1:${port}/v1` }, {});

  test("is used again by the next request", async () => {
    const server = createServer((request, response) => request.resume().on("end", () => response.end(OK)));
    const connected = vi.fn();
    const model = resolveModel(
      "m",
      { baseURL: `http://127.0.0.1:${await listen(server.on("connection", connected))}` },
      {},
    );
    for (const _ of [1, 2, 3]) await ask(model).then(() => setImmediate());
    expect(connected).toHaveBeenCalledTimes(1);
  });

  test("with TLS to a server that has none is a wrong address, and not retried", async () => {
    const failure = { message: expect.stringContaining("Cannot reach https://127.0.0.1"), retryable: false };
    await expect(ask(secureAt(await listen(createServer())))).rejects.toMatchObject(failure);
  });

  test("whose handshake is never answered is given up", async () => {
    const silent = createTcpServer().listen(0, "127.0.0.1");
    onTestFinished(() => void silent.close());
    await once(silent, "listening");
    vi.useFakeTimers({ toFake: ["setTimeout"] });
    const asking = ask(secureAt(silent.address().port));
    const [socket] = await once(silent, "connection");
    vi.advanceTimersByTime(5_000);
    await expect(asking).rejects.toThrow("no connection within 5 s");
    socket.destroy();
  });
});

test("an address keeps its query, as Azure's dated ones need", async () => {
  const { baseURL, requests } = await serve([OK]);
  await ask(resolveModel("azure/m", { baseURL: `${baseURL}/chat/completions/?api-version=2030-01-01`, fetch }, {}));
  expect(requests[0].path).toBe("/v1/chat/completions?api-version=2030-01-01");
});

describe("a proxy", () => {
  /** A proxy that passes everything to `origin`, where the name rail.test leads too. */
  async function proxied(variables, password = "pw") {
    const origin = await serve([OK]);
    const { port } = new URL(origin.baseURL);
    const seen = [];
    const proxy = createServer((request, response) => {
      seen.push(new URL(request.url).hostname);
      if (request.headers["proxy-authorization"] !== `Basic ${btoa("me:pw")}`) return response.writeHead(407).end();
      const options = { host: "127.0.0.1", port, path: new URL(request.url).pathname, method: request.method };
      request.pipe(forward(options, (reply) => reply.pipe(response)));
    });
    proxy.on("connect", (request, socket) => {
      seen.push(`CONNECT ${request.url}`);
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    const address = `me:${password}@127.0.0.1:${await listen(proxy)}`;
    for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value.replace("PROXY", address));
    vi.spyOn(dns, "lookup").mockImplementation((_, { all }, done) =>
      all ? done(null, [{ address: "127.0.0.1", family: 4 }]) : done(null, "127.0.0.1", 4),
    );
    const at = (start) => resolveModel("m", { baseURL: origin.baseURL.replace("http://127.0.0.1", start) }, {});
    return { seen, at, port };
  }

  test.each([
    [{ HTTP_PROXY: "http://PROXY" }, "rail.test", ["rail.test"]],
    [{ all_proxy: "PROXY" }, "rail.test", ["rail.test"]],
    [{ HTTPS_PROXY: "http://PROXY" }, "rail.test", []],
    [{ HTTP_PROXY: "http://PROXY", NO_PROXY: "rail.test" }, "rail.test", []],
    [{ HTTP_PROXY: "http://PROXY" }, "127.0.0.1", []],
  ])("under %j carries a request to %s, or not", async (variables, host, expected) => {
    const { seen, at } = await proxied(variables);
    expect((await ask(at(`http://${host}`))).text).toBe("好");
    expect(seen).toEqual(expected);
  });

  test("is asked for a tunnel for HTTPS, and its refusal is named", async () => {
    const { seen, at, port } = await proxied({ HTTPS_PROXY: "http://PROXY" });
    await expect(ask(at("https://rail.test"))).rejects.toMatchObject({
      retryable: false,
      message: expect.stringContaining("proxy refused"),
    });
    expect(seen).toEqual([`CONNECT rail.test:${port}`]);
  });

  test("that refuses the password is named, and the password is not", async () => {
    const { at } = await proxied({ HTTP_PROXY: "http://PROXY" }, "hunter2");
    const { message } = await ask(at("http://rail.test")).catch((error) => error);
    expect(message).toMatch(/proxy refused.*407/);
    expect(message).not.toContain("hunter2");
  });
});

describe("check()", () => {
  const listing = (id, owned_by) => JSON.stringify({ data: [{ id, owned_by }] });
  const INVALID = refuses(400, "messages must not be empty");

  test.each([
    ["ollama/qwen3", [listing("qwen3:latest", "library")]],
    ["deepseek/an-alias", [listing("other", "deepseek")]],
    ["m", [NO_ROUTE, INVALID]],
    ["anthropic/m", ['{"input_tokens":8}']],
    ["anthropic/m", [NO_ROUTE, INVALID]],
  ])("passes %s without asking for a reply (%#)", async (spec, script) => {
    const { model, bodies } = await serve(script, spec);
    await model.check(signal);
    expect(bodies).toHaveLength(script.length);
    expect(bodies.filter((body) => body.stream || body.max_tokens)).toEqual([]);
  });

  test.each([
    ["ollama/qwen9", [listing("qwen3:latest", "library")], "It offers: qwen3:latest"],
    ["deepseek/m", [refuses(401, "No")], "check DEEPSEEK_API_KEY"],
    ["m", [NO_ROUTE], "check the base URL"],
    ["anthropic/m", [refuses(404, "model: m", { type: "not_found_error" }), INVALID], "model: m"],
  ])("fails %s, and says what to do", async (spec, script, advice) => {
    await expect((await serve(script, spec)).model.check(signal)).rejects.toThrow(advice);
  });
});

test("embeddings come in the order of their texts, with unit length", async () => {
  const { baseURL } = await serve(['{"data":[{"index":1,"embedding":[0,4]},{"index":0,"embedding":[2,0]}]}']);
  const vectors = await resolveEmbedder("vllm/e", {}, { VLLM_BASE_URL: baseURL }).embed(["a", "b"], "query");
  expect(vectors).toEqual([Float32Array.of(1, 0), Float32Array.of(0, 1)]);
});
