import { beforeAll, expect, test } from "vitest";
import { haltTrial } from "./harness.ts";
import { SCENARIOS } from "./scenario.ts";
import { type Evidence, violations } from "./verdict.ts";

let sound: Evidence;
beforeAll(async () => {
  sound = (await haltTrial("orders", Infinity)).evidence;
});

const again = (found) => ({ events: [...sound.events, sound.events.find(found)] });
const ledgerWith = (name, change) => ({
  ledger: sound.ledger.map((entry) => (entry.tool === name ? { ...entry, ...change } : entry)),
});

test.each([
  ["the run did not complete", () => ({ output: undefined })],
  ["charge happened 2 times", () => ({ ledger: [sound.ledger[0], ...sound.ledger], doneBefore: 4 })],
  ["charge happened 0 times", () => ({ ledger: sound.ledger.slice(1) })],
  ["ship did not have one key", () => ({ ledger: [...sound.ledger, { tool: "ship", key: "new" }] })],
  ["a finished call ran again", () => ({ doneBefore: 0 })],
  ["a call has two observations", () => again(({ type }) => type === "tool.finished")],
  ["a stored event is lost", () => ({ events: sound.events.slice(1) })],
  ["`once` did not give one value", () => ledgerWith("ship", { order: "other" })],
  ["a timer was lost or set again", () => again(({ type }) => type === "timer.set")],
  ["a timer fired early", () => ({ stored: [], events: sound.events.map((event) => ({ ...event, at: 0 })) })],
  ["input was not taken once", () => again(({ decision }) => decision?.type === "input")],
  ["input did not reach its tool", () => ledgerWith("send_receipt", { signedBy: "" })],
])("the benchmark fails on: %s", (words, change) => {
  expect(violations(SCENARIOS.orders, { ...sound, ...change() })).toEqual([words]);
});
