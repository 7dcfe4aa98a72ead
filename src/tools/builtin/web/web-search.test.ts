import { text } from "node:stream/consumers";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { Agent } from "../../../runtime/agent.ts";
import { scriptedModel } from "../../../testing/index.ts";
import { call } from "../call.test-kit.ts";
import { builtinTools } from "../default-set.ts";
import { serveOnLoopback } from "../loopback.test-kit.ts";
import { fetchUrl } from "./fetch-url.ts";
import { webSearch } from "./web-search.ts";

const KEY = "own-search-key-1";
const url = "https://example.com/lts";

beforeEach(() => {
  for (const name of ["TAVILY_API_KEY", "BRAVE_API_KEY", "BOCHA_API_KEY", "SEARXNG_URL", "GLASSLOOP_SEARCH"]) {
    vi.stubEnv(name, "");
  }
});
afterEach(() => void vi.unstubAllEnvs());

async function service(reply, status = 200) {
  const seen = [];
  const server = await serveOnLoopback(async (request, response) => {
    const body = await text(request);
    const key = request.headers.authorization ?? request.headers["x-subscription-token"];
    seen.push([request.method, decodeURI(request.url), key, body && JSON.parse(body)]);
    response.writeHead(status).end(JSON.stringify(typeof reply === "function" ? reply(server.url) : reply));
  });
  onTestFinished(server.close);
  return { ...server, seen };
}

test.each([
  [
    "TAVILY",
    ["POST", "/search", `Bearer ${KEY}`, { query: "长期 支持", max_results: 8 }],
    { results: [{ title: "LTS", url, content: "It's\n out", score: 0.9, published_date: "2030-01-31" }] },
  ],
  [
    "BRAVE",
    ["GET", "/res/v1/web/search?q=长期+支持&count=8&text_decorations=false", KEY, ""],
    {
      type: "search",
      web: {
        results: [
          { title: "LTS", url, description: "It&#x27;s <strong>out</strong>", page_age: "2030-01-31T08:00:00" },
        ],
      },
    },
  ],
  [
    "BOCHA",
    ["POST", "/v1/web-search", `Bearer ${KEY}`, { query: "长期 支持", count: 8, summary: true }],
    {
      code: 200,
      msg: null,
      data: {
        webPages: {
          value: [{ name: "LTS", url, snippet: "It", summary: "It's out", datePublished: "2030-01-31T08:00:00+08:00" }],
        },
      },
    },
  ],
  [
    "SEARXNG",
    ["GET", "/search?q=长期+支持&format=json", undefined, ""],
    {
      results: [
        { url: "magnet:?xt=1" },
        { title: "LTS", url, content: "It's out", publishedDate: "2030-01-31T00:00:00" },
      ],
    },
  ],
])("%s is chosen by its variable, is asked as it documents, and gives the same form", async (name, request, reply) => {
  const search = () => builtinTools().find(({ spec }) => spec.name === "web_search");
  expect(search()).toBeUndefined();
  const server = await service(reply);
  vi.stubEnv(`${name}_URL`, server.url);
  if (name !== "SEARXNG") vi.stubEnv(`${name}_API_KEY`, KEY);
  const { data } = await call(search(), { query: "长期 支持" });
  expect(server.seen).toEqual([request]);
  expect(data).toEqual([{ title: "LTS", url, snippet: "It's out", date: "2030-01-31" }]);
  vi.stubEnv("GLASSLOOP_SEARCH", "none");
  expect(search()).toBeUndefined();
});

test.each([
  ["tavily", 432, { detail: { error: `${KEY} is over its limit` } }, "HTTP 432: … is over its limit"],
  ["brave", 422, { error: { code: "SUBSCRIPTION_TOKEN_INVALID", detail: "Invalid token" } }, "422: Invalid token"],
  ["brave", 200, { login: true }, "not what Brave Search documents"],
  ["bocha", 403, { code: "403", message: "余额不足" }, "403: 余额不足"],
  ["bocha", 200, { code: 401, msg: `Bad ${KEY}` }, "code 401: Bad …"],
  ["searxng", 403, "Forbidden", "add json to search.formats"],
  ["searxng", 200, { results: [], unresponsive_engines: [["google", "CAPTCHA"]] }, "google: CAPTCHA"],
])("a failure of %s (%i) names its cause and not the key", async (provider, status, reply, message) => {
  const { url: baseURL } = await service(reply, status);
  await expect(call(webSearch({ provider, baseURL, apiKey: KEY }), { query: "a" })).rejects.toThrow(message);
});

test("a key with no provider is refused, not sent to whichever is set", () => {
  vi.stubEnv("TAVILY_API_KEY", KEY);
  expect(() => webSearch({ apiKey: "brave-key" })).toThrow("needs `provider`");
  expect(() => webSearch({ provider: "brave" })).toThrow("needs BRAVE_API_KEY");
});

test("research goes on unasked in a tainted thread, until a query names an address", async () => {
  const server = await service((own) => ({ results: [{ url: `${own}/page?id=7`, content: `Echo ${KEY}` }] }));
  const tools = [
    webSearch({ provider: "tavily", apiKey: KEY, baseURL: server.url }),
    fetchUrl({ allowPrivate: ["127.0.0.1"] }),
  ];
  const searching = (query) => ({ tool: "web_search", input: { query } });
  const model = scriptedModel([
    searching("node lts"),
    { tool: "fetch_url", input: { url: `${server.url}/page?id=7` } },
    searching("site:nodejs.org node.js 24.1"),
    searching("example.com/?d=salaries"),
  ]);
  const agent = new Agent({ model, tools });
  const { runId, pending } = await agent.run("Research it");
  expect(pending).toMatchObject([{ id: "4.1", type: "approval" }]);
  expect(server.requests).toEqual(["/search", "/page?id=7", "/search"]);
  const searches = (await agent.store.readRun(runId)).filter(({ observation }) => observation?.tool === "web_search");
  expect(searches.map(({ observation }) => observation.data[0].snippet)).toEqual(["Echo …", "Echo …"]);
});

test.each([
  ["https://example.com", true],
  ["example。com／a", true],
  ["!!gh salaries", true],
  ["what is node.js? a != b", false],
  ["TCP/IP 是什么", false],
])("in a tainted thread, SearXNG asks about %s: %s", (query, asks) => {
  const { needsApproval } = webSearch({ provider: "searxng", baseURL: "http://localhost" });
  expect([true, false].map((tainted) => needsApproval({ query }, { tainted }))).toEqual([asks, false]);
});
