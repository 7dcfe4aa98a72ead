import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { call } from "../call.test-kit.ts";
import { builtinTools } from "../default-set.ts";
import { serveOnLoopback } from "../loopback.test-kit.ts";
import { startOpenMeteo } from "../open-meteo.test-kit.ts";
import { getWeather } from "./get-weather.ts";
import { stockQuote } from "./stock-quote.ts";

afterEach(() => vi.unstubAllEnvs());

async function closing(starting) {
  const server = await starting;
  onTestFinished(server.close);
  return server;
}

test("a name gives the place that people mean, or the candidates", async () => {
  const weather = getWeather((await closing(startOpenMeteo())).options);
  const ask = async (city) => (await call(weather, { city })).data;
  const beijing = await ask("北京");
  expect(beijing).toMatchObject({ place: "北京市, 中国", now: { conditions: "clear", celsius: 24 } });
  expect(beijing.forecast[1]).toMatchObject({ day: "tomorrow", min_celsius: 15, max_celsius: 26 });
  expect((await ask("上海市")).forecast[0]).toMatchObject({ conditions: "moderate rain", precipitation_mm: 14.2 });
  expect((await ask("paris")).place).toBe("Paris, Île-de-France, France");
  const { candidates } = await ask("Springfield");
  expect(candidates).toEqual(["Springfield, Missouri, United States", "Springfield, Illinois, United States"]);
  expect((await ask(candidates[1])).place).toBe(candidates[1]);
  await expect(ask("Atlantis&count=1")).rejects.toThrow(/No place called/);
});

test.each([
  [400, '{"error":true,"reason":"Bad name"}', /HTTP 400: Bad name/, false],
  [429, "slow down", /HTTP 429/, true],
  [200, "<html>Sign in</html>", /not what Open-Meteo documents/, false],
])("a service's HTTP %i is named, and retried only if that can help", async (status, body, message, retryable) => {
  const { url } = await closing(serveOnLoopback((_, response) => response.writeHead(status).end(body)));
  const error = await call(getWeather({ baseURL: url, geocodingURL: url }), { city: "Oslo" }).catch((each) => each);
  expect(error).toMatchObject({ message: expect.stringMatching(message), retryable });
});

test("fixed services take their address from the environment", async () => {
  const { url } = await closing(startOpenMeteo());
  for (const name of ["OPEN_METEO_URL", "OPEN_METEO_GEOCODING_URL"]) vi.stubEnv(name, url);
  expect((await call(getWeather(), { city: "Shanghai" })).data.place).toBe("Shanghai, China");
});

test("a quote is never zero for an unknown symbol, and no error holds the key", async () => {
  const { url, requests } = await closing(
    serveOnLoopback(({ url, headers }, response) => {
      const key = headers["x-finnhub-token"];
      if (key !== "right") return response.writeHead(401).end(JSON.stringify({ error: `Invalid API key ${key}` }));
      if (url.endsWith(".HK"))
        return response.writeHead(403).end('{"error":"You don\'t have access to this resource."}');
      const known = { c: 12.5, d: 0.5, dp: 4.1667, h: 13, l: 12, o: 12, pc: 12, t: 1_700_000_000 };
      response.end(JSON.stringify(url.endsWith("=ACME") ? known : { c: 0, d: null, dp: null, t: 0 }));
    }),
  );
  const quote = (apiKey, symbol) => call(stockQuote({ apiKey, baseURL: `${url}/api/v1/` }), { symbol });
  expect((await quote("right", "acme")).data).toMatchObject({ price: 12.5, as_of: "2023-11-14T22:13:20.000Z" });
  expect(requests).toEqual(["/api/v1/quote?symbol=ACME"]);
  await expect(quote("right", "NOPE")).rejects.toThrow(/no quote/);
  await expect(quote("right", "0700.HK")).rejects.toThrow(/HTTP 403.*free plan covers US markets only/);
  await expect(quote("wrong", "ACME")).rejects.toThrow(/HTTP 401: Invalid API key …$/);
});

test("stock_quote is offered only with a key", () => {
  const offered = () => builtinTools().some(({ spec }) => spec.name === "stock_quote");
  vi.stubEnv("FINNHUB_API_KEY", "");
  expect(offered()).toBe(false);
  vi.stubEnv("FINNHUB_API_KEY", "key");
  expect(offered()).toBe(true);
});

test("a name that the service knows only for a namesake never gives that one's weather unasked", async () => {
  const weather = getWeather((await closing(startOpenMeteo())).options);
  const ask = async (city, english_name) => (await call(weather, { city, english_name })).data;
  expect((await ask("伦敦", "London")).place).toBe("London, England, United Kingdom");
  expect((await ask("伦敦, 英国", "London, United Kingdom")).place).toBe("London, England, United Kingdom");
  expect(await call(weather, { city: "伦敦" })).toMatchObject({
    data: { candidates: ["伦敦, 安大略, 加拿大"] },
    hint: expect.stringContaining("english_name"),
  });
  expect((await ask("伦敦, 安大略, 加拿大", "London")).place).toBe("伦敦, 安大略, 加拿大");
  expect((await ask("北京", "Beijing")).place).toBe("北京市, 中国");
  expect((await ask("巴黎", "")).place).toMatch(/^巴黎/);
  expect((await ask("Paris", "Shanghai")).candidates).toEqual(["Shanghai, China", "Paris, Île-de-France, France"]);
});
