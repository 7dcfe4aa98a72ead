import { expect, test } from "vitest";
import type { Pending } from "../core/index.ts";
import { decisionsOf } from "./decision-flags.ts";

const pending = (id: string, type: string) => ({ id, type }) as Pending;
const MIXED = [
  pending("1.1", "approval"),
  pending("1.2", "approval"),
  pending("1.3", "unknown_outcome"),
  pending("1.4", "question"),
  pending("1.5", "code_changed"),
];

test("all never settles an unknown outcome or changed code", async () => {
  expect(Object.keys(await decisionsOf({ approve: ["all"] }, MIXED))).toEqual(["1.1", "1.2"]);
  expect(Object.keys(await decisionsOf({ deny: ["all"] }, MIXED))).toEqual(["1.1", "1.2", "1.4"]);
  await expect(decisionsOf({ retry: ["all"] }, MIXED)).rejects.toThrow("by its own id");
  await expect(decisionsOf({ happened: ["all"] }, MIXED)).rejects.toThrow("by its own id");
});

test("a call that is named wins over all", async () => {
  const flags = { approve: ["all"], deny: ["1.2"], reason: "no", happened: ["1.3"], answer: ["a=b"] };
  expect(await decisionsOf(flags, MIXED)).toEqual({
    "1.1": { type: "approve" },
    "1.2": { type: "deny", reason: "no" },
    "1.3": { type: "happened" },
    "1.4": { type: "answer", text: "a=b" },
  });
});

test("an answer goes to one question only", async () => {
  const two = [pending("1.1", "question"), pending("1.2", "question")];
  await expect(decisionsOf({ answer: ["yes"] }, two)).rejects.toThrow("--answer ID=TEXT");
  expect(await decisionsOf({ answer: ["1.2=x=1"] }, two)).toEqual({ "1.2": { type: "answer", text: "x=1" } });
});

test("input finds its wait by id, by name, or by being the only one", async () => {
  const [first, second] = ["paid", "sent"].map((name, at) => ({ ...pending(`1.1.${at + 1}`, "input"), name }));
  const given = (input: string, waits = [first, second]) => decisionsOf({ input: [input] }, waits);
  expect(await given('"a=b"', [first])).toEqual({ "1.1.1": { type: "input", data: "a=b" } });
  expect(await given("sent=1.5")).toEqual({ "1.1.2": { type: "input", data: 1.5 } });
  expect(await given("2.1/1.1=null", [])).toEqual({ "2.1/1.1": { type: "input", data: null } });
  await expect(given("{}")).rejects.toThrow("1.1.1 (paid), 1.1.2 (sent)");
  await expect(given('paid={"order":12345678901234567890}')).rejects.toThrow("Put it in quotes");
});

test.each([
  [{ approve: ["1.1"], deny: ["1.1"] }, "two decisions"],
  [{ approve: ["all"], deny: ["all"] }, "contradict"],
  [{ approve: ["all"], edit: "{}" }, "one --approve ID"],
  [{ approve: ["1.1"], edit: "[]" }, "JSON object"],
  [{ approve: ["1.1"], edit: "{" }, "not JSON"],
  [{ reason: "why" }, "goes with --deny"],
])("flags that do not fit together are refused: %j", async (flags, message) => {
  await expect(decisionsOf(flags, MIXED)).rejects.toThrow(message);
});
