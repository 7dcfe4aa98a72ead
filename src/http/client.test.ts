import dns from "node:dns";
import { once } from "node:events";
import { createServer } from "node:net";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { generateKeyPair, SignJWT } from "jose";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { post } from "../dispatch/webhook/send.ts";
import { SOURCE } from "../models/local/hub.test-kit.ts";
import { checkHub } from "../models/local/hub.ts";
import { listModels } from "../models/resolve.ts";
import { authenticator } from "../server/auth.ts";
import { call } from "../tools/builtin/call.test-kit.ts";
import { serveOnLoopback } from "../tools/builtin/loopback.test-kit.ts";
import { stockQuote } from "../tools/builtin/web/stock-quote.ts";
import { readBody, sendRequest } from "./index.ts";
import { PROXY_VARIABLES, proxyFor } from "./proxy-variables.ts";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

async function listening(handle) {
  const server = await serveOnLoopback(handle);
  onTestFinished(() => server.close());
  return server;
}

const signal = new AbortController().signal;
const token = await new SignJWT({})
  .setProtectedHeader({ alg: "ES256" })
  .sign((await generateKeyPair("ES256")).privateKey);

const USERS = {
  "a model": (url) => listModels(undefined, { baseURL: url }, signal, {}),
  "a tool": (url) => {
    vi.stubEnv("FINNHUB_URL", url);
    return call(stockQuote({ apiKey: "key" }), { symbol: "ACME" });
  },
  "a download": (url) => {
    vi.stubEnv("HF_ENDPOINT", url);
    return checkHub(SOURCE, {});
  },
  "a webhook": (url) => post({ url }, "id", "{}"),
  "a JWKS": (jwksUrl) =>
    authenticator({ jwt: { jwksUrl, issuer: "i", audience: "a" } })(
      new Request("http://localhost", { headers: { authorization: `Bearer ${token}` } }),
    ),
};

describe.each(Object.keys(USERS))("%s", (user) => {
  test.each([
    [{}, "rail.test", "direct"],
    [{ HTTPS_PROXY: "http://PROXY" }, "rail.test", "proxy"],
    [{ https_proxy: "PROXY" }, "rail.test", "proxy"],
    [{ HTTP_PROXY: "http://PROXY" }, "rail.test", "proxy"],
    [{ all_proxy: "http://PROXY", https_proxy: "" }, "rail.test", "proxy"],
    [{ HTTPS_PROXY: "http://PROXY", NO_PROXY: "rail.test" }, "api.rail.test", "direct"],
    [{ HTTPS_PROXY: "http://PROXY", no_proxy: "ail.test" }, "rail.test", "proxy"],
    [{ HTTPS_PROXY: "http://PROXY" }, "127.0.0.1", "direct"],
  ])("under %j reaches %s by the %s route", async (variables, host, route) => {
    // Neither server completes the request: the test is of which one is contacted.
    const [origin, proxy] = [await listening(() => {}), await listening(() => {})];
    const seen = new Set();
    origin.server.on("connection", () => seen.add("direct"));
    proxy.server.on("connect", ({ url }, socket) => {
      seen.add(url === `${host}:${origin.port}` ? "proxy" : url);
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    vi.spyOn(dns, "lookup").mockImplementation((_, __, done) => done(null, [{ address: "127.0.0.1", family: 4 }]));
    for (const name of PROXY_VARIABLES) vi.stubEnv(name, variables[name]?.replace("PROXY", `127.0.0.1:${proxy.port}`));
    await expect(USERS[user](`https://${host}:${origin.port}`)).rejects.toThrow();
    expect([...seen]).toEqual([route]);
  });
});

test.each([
  ["*", "https://a.test", true],
  ["b.test, .A.test", "https://a.test", true],
  ["*.a.test", "https://x.a.test", true],
  ["a.test:443", "https://a.test", true],
  ["a.test:8443", "https://a.test", false],
  ["[2001:db8::1]", "https://[2001:db8::1]:8443", true],
  ["", "http://[::ffff:127.0.0.1]", true],
])("NO_PROXY=%s exempts %s: %s", (NO_PROXY, url, isExempt) => {
  expect(proxyFor(new URL(url), { ALL_PROXY: "p.test", NO_PROXY })).toBe(isExempt ? undefined : "http://p.test");
});

describe.each(["direct", "proxied"])("a %s request", (route) => {
  /** The same server stands in for the proxy, which is sent plain HTTP as it is. */
  async function send(handle, options = {}) {
    const { url } = await listening(handle);
    return sendRequest(new URL(url), { signal, proxy: route === "proxied" && url, ...options });
  }

  test.each([
    ["gzip", gzipSync],
    ["br", brotliCompressSync],
  ])("has a body in %s cut by its decompressed size", async (encoding, compress) => {
    const body = compress("a".repeat(200_000));
    const response = await send((_, reply) => reply.writeHead(200, { "content-encoding": encoding }).end(body));
    expect(await readBody(response, 3)).toEqual({ bytes: Buffer.from("aaa"), cut: true });
  });

  test("can be aborted before the response and during it", async () => {
    const [early, late] = [new AbortController(), new AbortController()];
    await expect(send(() => early.abort(new Error("enough")), { signal: early.signal })).rejects.toThrow("enough");
    const response = await send((_, reply) => reply.write("a"), { signal: late.signal });
    late.abort(new Error("enough"));
    await expect(readBody(response, 10)).rejects.toThrow("enough");
  });

  test("fails when the server switches protocols", async () => {
    const upgrade = "HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: other\r\n\r\n";
    await expect(send(({ socket }) => socket.write(upgrade))).rejects.toThrow();
  });
});

test("a pinned request does not use a pooled connection to the same host", async () => {
  const { url, server } = await listening((_, reply) => reply.end());
  const connected = vi.fn();
  server.on("connection", connected);
  for (const addresses of [undefined, undefined, ["127.0.0.1"]]) {
    await readBody(await sendRequest(new URL(url), { signal, addresses }), 1);
    await new Promise(setImmediate);
  }
  expect(connected).toHaveBeenCalledTimes(2);
});

test("a SOCKS proxy is greeted in SOCKS, not TLS", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const proxy = `socks5://127.0.0.1:${server.address().port}`;
  const stop = new AbortController();
  const sending = sendRequest(new URL("https://rail.test"), { signal: stop.signal, proxy });
  const [socket] = await once(server, "connection");
  const [[version]] = await once(socket, "data");
  stop.abort(new Error("enough"));
  await expect(sending).rejects.toThrow("enough");
  socket.destroy();
  expect(version).toBe(5);
});

describe("a kept connection that the server closes as the next request comes", () => {
  async function secondPost(options, delayMs = 0) {
    const used = new WeakSet();
    const server = await listening((request, response) => {
      if (!used.has(request.socket)) return used.add(request.socket) && response.end("fine");
      vi.spyOn(performance, "now").mockReturnValue(performance.now() + delayMs);
      request.socket.destroy();
    });
    const send = () => sendRequest(new URL(server.url), { body: "{}", signal, ...options });
    await once((await send()).body.resume(), "end");
    await new Promise(setImmediate);
    return (await send()).body.toArray().then(String);
  }

  test("is replaced at once for a request that may be repeated", async () => {
    expect(await secondPost({ repeatable: true })).toBe("fine");
  });

  test("fails any other request, and one that the server had held for a while", async () => {
    await expect(secondPost({})).rejects.toMatchObject({ code: "ECONNRESET" });
    await expect(secondPost({ repeatable: true }, 5_000)).rejects.toMatchObject({ code: "ECONNRESET" });
  });
});
