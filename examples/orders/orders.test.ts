import { expect, onTestFinished, test } from "vitest";
import { buildVictim, crashTrial, haltTrial } from "../../bench/crash/harness.ts";

test("an order whose store dies at any event is charged, shipped and receipted once", {
  timeout: 120_000,
}, async () => {
  const whole = await haltTrial("orders", Infinity);
  expect(whole.evidence.ledger.map(({ tool }) => tool)).toEqual(["charge", "ship", "send_receipt"]);
  let unknownOutcomes = 0;
  for (let afterEvents = 0; afterEvents <= whole.events; afterEvents++) {
    const trial = await haltTrial("orders", afterEvents);
    expect([afterEvents, trial.killed, trial.events, trial.broken]).toEqual([afterEvents, true, afterEvents, []]);
    unknownOutcomes += trial.unknownOutcomes;
  }
  expect(unknownOutcomes).toBeGreaterThan(0);
});

test("and so is one whose process is killed after the charge, asleep, or just after the webhook", async () => {
  onTestFinished(await buildVictim());
  const { events } = (await haltTrial("orders", Infinity)).evidence;
  const charged = events.find(({ type, observation }) => type === "tool.finished" && observation.tool === "charge");
  const asleep = events.find(({ reason }) => reason?.code === "sleep");
  const delivered = events.find(({ decision }) => decision?.type === "input");
  for (const { seq } of [charged, asleep, delivered]) {
    expect(await crashTrial("orders", { afterEvents: seq })).toMatchObject({ killed: true, events: seq, broken: [] });
  }
});
