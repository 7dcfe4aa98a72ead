import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { serve } from "../../src/server/index.ts";
import { Client } from "../../src/server/server.test-kit.ts";
import { scriptedEndpoint } from "../../src/testing/index.ts";
import desk from "./agent.ts";
import { Shop } from "./shop.ts";

const fromSource = ["--import", "tsx", "--conditions", "glassloop-source"];

test("the desk hands off, is steered from a second process, and refunds through the customer's connection", async () => {
  let said: string;
  const endpoint = await scriptedEndpoint([
    { tool: "transfer_to_billing" },
    async () => {
      // The request stays open meanwhile, so the run is being driven when the words come.
      const [{ runId }] = (await api.get("/runs")).body.runs;
      const say = [...fromSource, join(import.meta.dirname, "say.ts"), runId, "Store credit, please."];
      said = (await promisify(execFile)(process.execPath, say)).stdout;
      return { tool: "list_orders" };
    },
    ({ messages }) => {
      const seen = JSON.stringify(messages);
      return {
        tool: "refund",
        input: { order: /[AB]\d(?=\\")/.exec(seen)[0], to: /Store credit/.test(seen) ? "credit" : "card" },
      };
    },
    "You have store credit.",
  ]);
  const folder = mkdtempSync(join(tmpdir(), "support-desk-"));
  vi.stubEnv("GLASSLOOP_DB", join(folder, "runs.db"));
  vi.stubEnv("GLASSLOOP_MODEL", "deepseek/deepseek-flash");
  vi.stubEnv("DEEPSEEK_BASE_URL", endpoint.baseURL);
  vi.stubEnv("DEEPSEEK_API_KEY", "test-key");
  const server = await serve(desk, { port: 0, log: false });
  const api = new Client(server.url);
  onTestFinished(async () => {
    await server.close().then(() => Promise.all([endpoint.close(), desk.store.close()]));
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
  });

  const { runId, activeAgent, pending } = (await api.post("/chat", { input: "It came broken.", userId: "bob" })).body;
  expect([said, activeAgent, pending[0].preview]).toEqual([
    "The run has your words.\n",
    "billing",
    "Refund B2 to credit",
  ]);
  const done = await api.post(`/runs/${runId}/decisions`, { decisions: { [pending[0].id]: { type: "approve" } } });
  expect(done.body.output).toBe("You have store credit.");
  expect(["bob", "default"].map((name) => new Shop(name).orders())).toMatchObject([
    [{ id: "B2", refunded_to: "credit" }],
    [{ id: "A7", refunded_to: null }],
  ]);
}, 60_000);
