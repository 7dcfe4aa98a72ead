import { expect, test } from "vitest";
import { project, scripted } from "../cli/cli.test-kit.ts";
import { otlpReceiver } from "./receiver.test-kit.ts";

test("a run and its resumption are exported before each command exits, without content", async () => {
  const [p, receiver] = [await project(), await otlpReceiver()];
  const { flags } = await scripted([{ tool: "write_file", input: { path: "a.txt", content: "SECRET" } }, "SECRET"]);
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url,
    OTEL_EXPORTER_OTLP_HEADERS: "authorization=Bearer%20abc",
    OTEL_SERVICE_NAME: "the-shop",
    OTEL_METRIC_EXPORT_INTERVAL: "20000",
  };
  const { runId } = JSON.parse((await p.cli(["run", "SECRET", "--json", ...flags], { env })).stdout);
  expect((await p.cli(["resume", runId, "--approve", "all", ...flags], { env })).status).toBe(0);

  const spans = receiver.spans();
  const parentOf = ({ parentId }) => spans.findIndex(({ spanId }) => spanId === parentId);
  expect(spans.map((span) => [span.name, parentOf(span)])).toEqual([
    ["chat scripted", 1],
    ["invoke_agent glassloop", -1],
    ["execute_tool write_file", 4],
    ["chat scripted", 4],
    ["invoke_agent glassloop", -1],
  ]);
  expect(String(receiver.requests.find(({ path }) => path === "/v1/metrics").body)).toContain(
    "gen_ai.client.token.usage",
  );
  for (const { authorization, body } of receiver.requests) {
    expect([authorization, body.includes("the-shop"), body.includes("SECRET")]).toEqual(["Bearer abc", true, false]);
  }
});

test("serve exports under the request's traceparent or else as a root, and flushes when it is stopped", async () => {
  const [p, receiver] = [await project(), await otlpReceiver()];
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url };
  const { flags } = await scripted(["Hi."]);
  const { child, printed, finished } = p.start(["serve", "--port", "0", ...flags], { env });
  const [, url] = await printed(/Serving \S+ at (\S+)\n/);
  const [traceId, parentId] = ["0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"];
  for (const trace of [{ traceparent: `00-${traceId}-${parentId}-01` }, {}]) {
    const headers = { "content-type": "application/json", ...trace };
    await (await fetch(`${url}chat`, { method: "POST", headers, body: JSON.stringify({ input: "Hi" }) })).text();
  }
  child.kill("SIGTERM");
  await finished;
  const runs = receiver.spans().filter(({ name }) => name === "invoke_agent glassloop");
  expect(runs).toMatchObject([{ traceId, parentId }, { parentId: "" }]);
});

test("a collector that refuses gives one warning, and the run stands", async () => {
  const [p, receiver] = [await project(), await otlpReceiver(401)];
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url };
  const { status, stdout, stderr } = await p.cli(["run", "Hi", "-q", ...(await scripted(["Hi."])).flags], { env });
  expect([status, stdout, stderr]).toEqual([0, "Hi.\n", "warning: Telemetry could not be sent: Unauthorized\n"]);
});
