import { once } from "node:events";
import { createServer } from "node:http";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { REPLIES_PER_TURN } from "./pacing.ts";
import { transportFor } from "./transport.ts";

const REPLIES = REPLIES_PER_TURN * 4;

async function streams() {
  const responses = [];
  const server = createServer((_, response) => {
    responses.push(response);
    response.write("0");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = new URL(`http://127.0.0.1:${server.address().port}`);
  const replies = Array.from({ length: REPLIES }, () => {
    const reply = { text: "", holds: 0, isHeld: false, ending: undefined };
    transportFor(undefined)(
      { url, headers: {} },
      {
        start() {},
        data(chunk) {
          reply.text += chunk;
        },
        held(isHeld) {
          Object.assign(reply, { isHeld, holds: reply.holds + Number(isHeld) });
        },
        end: () => (reply.ending = `ended after ${reply.text}`),
        fail: () => (reply.ending = `failed after ${reply.text}`),
      },
    );
    return reply;
  });
  await vi.waitFor(() => expect(replies.every(({ text }) => text === "0")).toBe(true), 20_000);
  return { responses, replies };
}

test.for([
  { msForEachLook: 0, ending: "ended" },
  { msForEachLook: 30, ending: "ended" },
  { msForEachLook: 30, ending: "failed" },
])("replies wait only in a busy process, and lose nothing: %o", async ({ msForEachLook, ending }) => {
  const { responses, replies } = await streams();
  let now = performance.now();
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += msForEachLook));
  onTestFinished(() => clock.mockRestore());
  for (const digit of "123456789") {
    await Promise.all(responses.map((response) => new Promise((sent) => response.write(digit, sent))));
    await nextTurn();
  }
  for (const response of responses) ending === "ended" ? response.end() : response.socket.end();
  await vi.waitFor(() => expect(replies.every((reply) => reply.ending && !reply.isHeld)).toBe(true), 20_000);
  expect(new Set(replies.map((reply) => reply.ending))).toEqual(new Set([`${ending} after 0123456789`]));
  expect(replies.some(({ holds }) => holds > 0)).toBe(msForEachLook > 0);
});
