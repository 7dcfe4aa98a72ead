import dns from "node:dns";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { call } from "../call.test-kit.ts";
import { serveOnLoopback } from "../loopback.test-kit.ts";
import { classify, isAllowed } from "./address-guard.ts";
import { fetchUrl } from "./fetch-url.ts";

// Every address that is fetched here is a server of this file's own, so a broken guard could reach nothing else.
async function site(handle, options = {}) {
  const server = await serveOnLoopback(handle);
  onTestFinished(server.close);
  const resolve = vi.fn(async () => ["127.0.0.1"]);
  const origin = `http://localhost:${server.port}`;
  const tool = fetchUrl({ resolve, allowPrivate: [`localhost:${server.port}`], ...options });
  return { ...server, origin, resolve, get: (url = origin, signal = undefined) => call(tool, { url }, signal) };
}

const serving = (type, body, headers) => (_, response) =>
  response.writeHead(200, { "content-type": type, ...headers }).end(body);

test("only public addresses are classed as public", () => {
  const inner =
    `0.0.0.0 10.1.2.3 100.100.100.200 127.8.8.8 169.254.169.254 168.63.129.16 172.31.0.1 192.0.0.192 192.168.0.1
    198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1 fd00:ec2::254
    fe80::1%eth0 fec0::1 ff02::1 nonsense`.split(/\s+/);
  expect(inner.filter((address) => classify(address) === "public")).toEqual([]);
  const outer = ["8.8.8.8", "172.32.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"];
  expect(outer.filter((address) => classify(address) !== "public")).toEqual([]);
});

test("an allowance covers its host, port or range and no more", () => {
  const allows = (entry) => isAllowed([entry], new URL("https://wiki.corp/"), "10.1.2.3");
  expect(["Wiki.corp", "wiki.corp:443", "10.1.2.3", "10.0.0.0/8"].filter((entry) => !allows(entry))).toEqual([]);
  expect(["corp", "wiki.corp:80", "10.2.0.0/16", "::/0"].filter(allows)).toEqual([]);
});

test("a private address gets no request, however it is spelled", async () => {
  const { get, port, requests } = await site(serving("text/plain", "inner"), { allowPrivate: [] });
  for (const host of ["localhost", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]) {
    await expect(get(`http://${host}:${port}/`)).rejects.toThrow(/not a public address \(loopback\)/);
  }
  expect(requests).toEqual([]);
});

test("each redirect is checked", async () => {
  const inner = await site(serving("text/plain", "inner"));
  const targets = { "/in": inner.origin, "/data": "data:,x", "/loop": "/loop", "/ok": "/end" };
  const { get, origin } = await site(({ url }, response) =>
    targets[url] ? response.writeHead(302, { location: targets[url] }).end() : response.end("arrived"),
  );
  await expect(get(`${origin}/in`)).rejects.toThrow(/not a public address/);
  await expect(get(`${origin}/data`)).rejects.toThrow(/Only http/);
  await expect(get(`${origin}/loop`)).rejects.toThrow(/more than 5 times/);
  expect((await get(`${origin}/ok`)).data).toBe(`Redirected to ${origin}/end\n\narrived`);
  expect(inner.requests).toEqual([]);
});

test("the connection goes to the address that was checked, with no second look-up", async () => {
  const { get, port, resolve } = await site(serving("text/plain", "pinned"), { allowPrivate: ["127.0.0.1"] });
  // Any other look-up fails at once, and so never leaves the process.
  const lookup = vi.spyOn(dns, "lookup").mockImplementation(() => {
    throw new Error("looked up again");
  });
  onTestFinished(() => lookup.mockRestore());
  expect((await get(`http://localhost:${port}/`)).data).toBe("pinned");
  expect(resolve).toHaveBeenCalledOnce();
});

test("a page is read in its declared charset, with whole links and no scripts", async () => {
  const html =
    '<head><meta charset="gbk"><title>T</title><script>bad()</script></head><h1>\xb1\xb1\xbe\xa9</h1><a href="../b?x=1&amp;y=2">next</a><table><tr><td>1<td>2<tr><td>3<td>4</table>';
  const { get, origin } = await site(serving("text/html", Buffer.from(html, "latin1")));
  const { data } = await get(`${origin}/a/page`);
  expect(data).toMatch(/^T\n+北京\n/);
  expect(data).toContain(`next <${origin}/b?x=1&y=2>`);
  expect(data).toMatch(/1 \| 2 \|\n3 \| 4/);
  expect(data).not.toContain("bad");
  const plain = await site(serving("text/plain; charset=GB2312", Buffer.from("b1b1bea9", "hex")));
  expect((await plain.get()).data).toBe("北京");
});

test("size is limited after decompression, time by the signal, and kinds to text", async () => {
  const bomb = await site(serving("text/plain", gzipSync("北".repeat(1e6)), { "content-encoding": "gzip" }), {
    maxBytes: 10,
  });
  expect(await bomb.get()).toMatchObject({ data: "北北北", hint: "Only the first 10 bytes were read." });
  const endless = await site((_, response) => response.write("…"));
  await expect(endless.get(endless.origin, AbortSignal.timeout(100))).rejects.toThrow(/aborted/);
  await expect((await site(serving("image/png", "x"))).get()).rejects.toThrow(/image\/png, which is not text/);
  await expect((await site((_, response) => response.writeHead(404).end())).get()).rejects.toThrow(/HTTP 404/);
});

test("a proxy is used only when passed, and never for a refused address", async () => {
  const proxy = await site(serving("text/plain", "hello"));
  const page = await site(() => {}, { proxy: proxy.url });
  vi.stubEnv("http_proxy", proxy.url);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await (await site(serving("text/plain", "direct"))).get()).data).toBe("direct");
  await expect(page.get(page.url)).rejects.toThrow(/not a public address/);
  expect((await page.get()).data).toBe("hello");
  expect([proxy.requests.length, page.requests.length]).toEqual([1, 0]);
});
