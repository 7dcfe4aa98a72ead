// How smoothly a 1,000-step run scrolls in Chromium, beside a 20-step run in the same browser.
// npm run script bench/page/scroll.ts
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Agent, memoryStore, tool } from "glassloop";
import { serve } from "glassloop/server";
import { type ScriptedReply, scriptedModel } from "glassloop/testing";
import type { Browser } from "playwright-core";
import { z } from "zod";
import { buildPage, launch } from "../../web/test/chromium.test-kit.ts";

/** 3,600 pixels a second: a brisk flick of a wheel. */
const PIXELS_A_FRAME = 60;
const FRAMES = 400;
/** Half again as long as a frame at 60 Hz, so at least one was missed. */
const LATE_MS = 25;

const lookUp = tool({
  name: "look_up",
  description: "One order",
  input: z.object({ order: z.number() }),
  effect: "read",
  run: ({ order }) => ({
    order,
    customer: `客户 ${order}`,
    status: "shipped",
    note: "Left at the door. ".repeat(order % 7),
  }),
});

/** With `streaming`, the last reply takes minutes to arrive. */
function agentFor(steps: number, streaming: boolean): Agent {
  const reply = (_request: unknown, index: number): ScriptedReply =>
    index + 1 < steps
      ? {
          text: `Order ${index} is accounted for, so I will check the next one.`,
          calls: [{ tool: "look_up", input: { order: index + 1 } }],
        }
      : { text: "All **shipped**.\n\n".repeat(streaming ? 5000 : 1), delayMs: streaming ? 25 : 0 };
  return new Agent({
    store: memoryStore(),
    model: scriptedModel(reply),
    tools: [lookUp],
    limits: { steps: steps + 1 },
    window: false,
  });
}

async function measure(
  browser: Browser,
  webDir: string,
  steps: number,
  streaming: boolean,
): Promise<Record<string, number | string>> {
  const agent = agentFor(steps, streaming);
  const server = await serve(agent, { port: 0, log: false, webDir, drainSeconds: 0 });
  const headers = { "Content-Type": "application/json", Prefer: "respond-async" };
  const started = await fetch(`${server.url}/chat`, { method: "POST", headers, body: '{"input":"Check every order"}' });
  const { runId } = (await started.json()) as { runId: string };
  while (((await agent.store.getRun(runId))?.steps ?? 0) < steps - Number(streaming))
    await new Promise((resolve) => setTimeout(resolve, 50));

  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  await page.addInitScript({ path: join(import.meta.dirname, "in-page.js") });
  await page.goto(`${server.url}/#/runs/${runId}`);
  const openMs = await page.evaluate<number>(`bench.shown(${steps})`);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busyMs = async (): Promise<number> => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN);
  };
  const before = await busyMs();
  const gaps = await page.evaluate<number[]>(`bench.scroll(${PIXELS_A_FRAME}, ${FRAMES})`);
  const cpuMs = (await busyMs()) - before;
  await page.close();
  if (streaming) await agent.cancel(runId);
  await server.close();

  const rounded = (value = Number.NaN): number => Number(value.toFixed(1));
  gaps.sort((left, right) => left - right);
  return {
    run: `${steps} steps${streaming ? ", streaming" : ""}`,
    "open ms": Math.round(openMs),
    "frame p50 ms": rounded(gaps[FRAMES * 0.5]),
    "frame p95 ms": rounded(gaps[FRAMES * 0.95]),
    "late frames %": rounded((100 * gaps.filter((gap) => gap > LATE_MS).length) / FRAMES),
    "main thread CPU ms a frame": rounded(cpuMs / FRAMES),
  };
}

const [browser, webDir] = await Promise.all([launch(), buildPage()]);
try {
  console.table([
    await measure(browser, webDir, 20, false),
    await measure(browser, webDir, 1000, false),
    await measure(browser, webDir, 1000, true),
  ]);
} finally {
  await browser.close();
  await rm(webDir, { recursive: true });
}
