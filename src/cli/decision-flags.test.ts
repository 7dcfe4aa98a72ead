import { expect, test } from "vitest";
import type { Pending } from "../core/index.ts";
import { decisionsOf } from "./decision-flags.ts";

const pending = (id: string, type: string) => ({ id, type }) as Pending;
const MIXED = [
  pending("1.1", "approval"),
  pending("1.2", "approval"),
  pending("1.3", "unknown_outcome"),
  pending("1.4", "question"),
];

test("all never settles an unknown outcome", () => {
  expect(Object.keys(decisionsOf({ approve: ["all"] }, MIXED))).toEqual(["1.1", "1.2"]);
  expect(Object.keys(decisionsOf({ deny: ["all"] }, MIXED))).toEqual(["1.1", "1.2", "1.4"]);
  expect(() => decisionsOf({ retry: ["all"] }, MIXED)).toThrow("by its own id");
  expect(() => decisionsOf({ happened: ["all"] }, MIXED)).toThrow("by its own id");
});

test("a call that is named wins over all", () => {
  const flags = { approve: ["all"], deny: ["1.2"], reason: "no", happened: ["1.3"], answer: ["a=b"] };
  expect(decisionsOf(flags, MIXED)).toEqual({
    "1.1": { type: "approve" },
    "1.2": { type: "deny", reason: "no" },
    "1.3": { type: "happened" },
    "1.4": { type: "answer", text: "a=b" },
  });
});

test("an answer goes to one question only", () => {
  const two = [pending("1.1", "question"), pending("1.2", "question")];
  expect(() => decisionsOf({ answer: ["yes"] }, two)).toThrow("--answer ID=TEXT");
  expect(decisionsOf({ answer: ["1.2=x=1"] }, two)).toEqual({ "1.2": { type: "answer", text: "x=1" } });
});

test.each([
  [{ approve: ["1.1"], deny: ["1.1"] }, "two decisions"],
  [{ approve: ["all"], deny: ["all"] }, "contradict"],
  [{ approve: ["all"], edit: "{}" }, "one --approve ID"],
  [{ approve: ["1.1"], edit: "[]" }, "JSON object"],
  [{ approve: ["1.1"], edit: "{" }, "not JSON"],
  [{ reason: "why" }, "goes with --deny"],
])("flags that do not fit together are refused: %j", (flags, message) => {
  expect(() => decisionsOf(flags, MIXED)).toThrow(message);
});
