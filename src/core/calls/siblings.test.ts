import { expect, test } from "vitest";
import { noteQueued, tallyOf, withSibling } from "./siblings.ts";

test("a tally that is carried from list to list equals one counted afresh", () => {
  let seed = 1;
  const below = (count) => {
    seed = (seed * 48271) % 2147483647;
    return seed % count;
  };
  let siblings = [];
  let mostOpen = 0;
  for (let seq = 1; seq <= 600; seq++) {
    const status = ["requested", "running", "running", "waiting", "done"][below(5)];
    const call = {
      seq,
      tool: `tool${below(3)}`,
      status,
      children: below(4) ? [] : [{}],
      wakeAt: below(4) ? undefined : 1,
      result: status === "done" ? { seq, observation: { ok: below(2) === 0 } } : undefined,
    };
    const position = below(siblings.length);
    const isAdded = below(8) === 0 || siblings[position]?.status === "done" || siblings.length === 0;
    siblings = withSibling(siblings, isAdded ? siblings.length : position, call);
    expect(JSON.stringify(tallyOf(siblings))).toBe(JSON.stringify(tallyOf([...siblings])));
    const tally = tallyOf(siblings);
    if (tally.open.length > 0 && below(2)) noteQueued(tally, tally.open[below(tally.open.length)]);
    mostOpen = Math.max(mostOpen, tallyOf(siblings).open.length);
  }
  expect(mostOpen).toBeGreaterThan(32);
});

test("a change to a long list reads none of the other calls", () => {
  let reads = 0;
  const running = () => ({
    children: [],
    get status() {
      reads++;
      return "running";
    },
  });
  const siblings = Array.from({ length: 1000 }, running);
  tallyOf(siblings);
  reads = 0;
  expect(tallyOf(withSibling(siblings, 500, { status: "done", children: [] })).atWork).toBe(999);
  expect(reads).toBeLessThan(10);
});
