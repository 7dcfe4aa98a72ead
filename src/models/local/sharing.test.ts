import { expect, test, vi } from "vitest";
import { queue, shared } from "./sharing.ts";

test("a shared value is made once, and a failure is not kept", async () => {
  const made = new Map();
  const make = vi.fn().mockRejectedValueOnce(new Error("not yet")).mockResolvedValue("made");
  await expect(shared(made, "key", make)).rejects.toThrow("not yet");
  expect(await Promise.all([shared(made, "key", make), shared(made, "key", make)])).toEqual(["made", "made"]);
  expect(make).toHaveBeenCalledTimes(2);
});

test("an abort frees its caller at once, but the next work waits until the running one has stopped", async () => {
  const inTurn = queue();
  const stop = new AbortController();
  let finish: () => void;
  const [skipped, next] = [vi.fn(), vi.fn(async () => "next")];
  const aborted = Promise.allSettled([
    inTurn(
      () =>
        new Promise((resolve) => {
          finish = resolve;
        }),
      stop.signal,
    ),
    inTurn(skipped, stop.signal),
  ]);
  const failed = inTurn(() => Promise.reject(new Error("broke")));
  const last = inTurn(next);
  await vi.waitUntil(() => finish);
  stop.abort("enough");
  expect((await aborted).map(({ reason }) => reason)).toEqual(["enough", "enough"]);
  expect(next).not.toHaveBeenCalled();
  finish();
  await expect(failed).rejects.toThrow("broke");
  expect(await last).toBe("next");
  expect(skipped).not.toHaveBeenCalled();
});
