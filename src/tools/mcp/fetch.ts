import type { Readable } from "node:stream";
import type { FetchLike } from "@modelcontextprotocol/client";
import { sendRequest } from "../../http/index.ts";

const WITHOUT_BODY = [204, 205, 304];

/** Our HTTP client in the form that the SDK takes, so that the proxy variables apply. The SDK follows redirects itself. */
export const sdkFetch: FetchLike = async (url, init = {}) => {
  const { method = "GET", signal, body: given } = init;
  const sending = sendRequest(new URL(url), {
    method,
    headers: Object.fromEntries(new Headers(init.headers)),
    body: given ? String(given) : undefined,
    signal: signal ?? new AbortController().signal,
    repeatable: method === "GET",
  });
  const { status, headers, body } = await sending.catch((cause) => {
    signal?.throwIfAborted();
    throw new TypeError("fetch failed", { cause });
  });
  const pairs = Object.entries(headers).flatMap(([name, value = []]) => [value].flat().map((each) => [name, each]));
  if (WITHOUT_BODY.includes(status)) body.resume();
  return new Response(WITHOUT_BODY.includes(status) ? null : webStreamOf(body), { status, headers: pairs });
};

/** On Node 20, `Readable.toWeb` can throw outside any handler when its stream is cancelled. */
function webStreamOf(body: Readable): ReadableStream<Uint8Array> {
  const chunks = body[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void body.destroy(),
  });
}
