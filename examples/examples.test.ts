import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { scriptedEndpoint, scriptedModel } from "../src/testing/index.ts";
import { startOpenMeteo } from "../src/tools/builtin/open-meteo.test-kit.ts";
import flights from "./flights/agent.ts";
import { startAirline } from "./flights/service.ts";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

/** Runs an example script against a scripted endpoint, and gives what it printed. */
async function printedBy(load, script, env = {}) {
  const endpoint = await scriptedEndpoint(script);
  onTestFinished(() => endpoint.close());
  const model = {
    GLASSLOOP_MODEL: "deepseek/deepseek-flash",
    DEEPSEEK_BASE_URL: endpoint.baseURL,
    DEEPSEEK_API_KEY: "test-key",
  };
  for (const [name, value] of Object.entries({ ...model, ...env })) vi.stubEnv(name, value);
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  await load();
  return log.mock.calls.map((line) => line.join(" "));
}

test("the smallest agent answers from its tool's result", async () => {
  const script = [
    { tool: "calculator", input: { expression: "1234 * 5678" } },
    ({ messages }) => `It is ${messages.at(-1).content}.`,
  ];
  expect(await printedBy(() => import("./smallest.ts"), script)).toEqual(["It is 7006652."]);
});

test("the outdoor example looks both cities up at once, and the model sees both forecasts", async () => {
  const weather = await startOpenMeteo();
  onTestFinished(() => weather.close());
  const calls = ["北京", "上海"].map((city) => ({ tool: "get_weather", input: { city } }));
  const choose = ({ messages }) => {
    const dry = messages.slice(-2).findIndex(({ content }) => !content.includes("moderate rain"));
    return `${calls[dry].input.city}更适合户外活动。`;
  };
  const printed = await printedBy(
    () => import("./outdoor.ts"),
    [{ text: "先查两地天气。", calls }, choose],
    weather.env,
  );
  expect(printed.map((line) => line.slice(0, 2)).join(" ")).toBe("思考 行动 行动 观察 观察 回答");
  expect(printed.filter((line) => line.includes('"ok":true'))).toHaveLength(2);
  expect(printed.at(-1)).toBe("回答 北京更适合户外活动。");
});

test("a booking is held back, asks which city, previews, and passes an ID that the model never saw", async () => {
  const { server, bookings } = await startAirline(0);
  onTestFinished(() => server.close());
  vi.stubEnv("AIRLINE_URL", `http://127.0.0.1:${server.address().port}`);
  const model = scriptedModel([
    { tool: "book_flight", input: { flight: "GL207", idNumber: "?" } },
    { calls: ["上海", "朝阳"].map((name) => ({ tool: "search_city", input: { name } })) },
    { tool: "ask_user", input: { question: "辽宁的朝阳，还是北京朝阳区？" } },
    { calls: [{ tool: "search_flights", input: { from: "SHA", to: "CHG" } }, { tool: "get_traveller" }] },
    ({ messages }) => ({
      tool: "book_flight",
      input: { flight: "GL207", idNumber: JSON.stringify(messages).match(/\[REDACTED_\w+\]/)[0] },
    }),
    "已订 GL207。",
  ]);
  const agent = flights.with({ model });

  const asking = await agent.run("帮我订从上海去朝阳最便宜的机票");
  expect(asking.steps[0].observations[0].error).toContain("search_flights and get_traveller must succeed first");
  expect(asking.steps[1].observations[1].hint).toContain("Several places");
  const approving = await agent.resume(asking.runId, { decisions: { "3.1": { type: "answer", text: "辽宁" } } });
  expect([approving.pending[0].preview, bookings.size]).toEqual(["预订 GL207，证件号 [REDACTED_ID_NUMBER_1]", 0]);
  const done = await agent.resume(asking.runId, { decisions: { "5.1": { type: "approve" } } });

  expect(done.status).toBe("completed");
  expect([...bookings.values()]).toMatchObject([{ flight: "GL207", idNumber: "11010519491231002X" }]);
  expect(JSON.stringify([model.requests, await agent.store.readRun(done.runId)])).not.toContain("11010519491231002X");
});
