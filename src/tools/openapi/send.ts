import { lookup } from "node:dns/promises";
import { mayHaveArrived, ToolError } from "../../core/index.ts";
import { ACCEPT_ENCODING, type HttpResponse, redirectTarget, sendRequest } from "../../http/index.ts";
import { checkedAddresses } from "../builtin/web/address-guard.ts";
import { causeOf } from "../builtin/web/http.ts";
import type { Proof } from "./credentials.ts";
import type { ApiRequest } from "./request.ts";
import { joinPairs } from "./styles.ts";

export interface SendOptions {
  readonly signal: AbortSignal;
  readonly allowPrivate: readonly string[];
}

const MOST_REDIRECTS = 5;

/** Sends the request, and follows the redirects that are safe to. The caller reads or destroys the body. */
export async function send(request: ApiRequest, proof: Proof, options: SendOptions): Promise<HttpResponse> {
  const { origin, host } = request.url;
  const isRead = request.method === "GET";
  let { url } = request;
  let hasLeft = false;
  for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
    // For good: another site must not be able to send us back to an operation of its choice, signed in.
    hasLeft ||= url.origin !== origin;
    let response: HttpResponse;
    try {
      response = await (hasLeft ? sendAbroad(url, proof, options) : sendHome({ ...request, url }, proof, options));
    } catch (cause) {
      options.signal.throwIfAborted();
      if (cause instanceof ToolError) throw cause;
      const what = mayHaveArrived(cause) ? "gave no answer" : "cannot be reached";
      throw new ToolError(`${url.host} ${what}: ${causeOf(cause)}`, { cause, retryable: true });
    }
    const next = targetOf(response, url);
    // Only 307 and 308 say that a write was not done, and that it should be sent on as it is.
    if (!next || !(isRead || (response.status >= 307 && next.origin === origin))) return response;
    response.body.destroy();
    url = next;
  }
  throw new ToolError(`${host} redirects more than ${MOST_REDIRECTS} times.`);
}

function targetOf(response: HttpResponse, url: URL): URL | undefined {
  return URL.canParse(String(response.headers.location), url.href) ? redirectTarget(response, url) : undefined;
}

function sendHome(request: ApiRequest, proof: Proof, { signal }: SendOptions): Promise<HttpResponse> {
  const { method, body } = request;
  const url = new URL(request.url);
  const missing = proof.query.filter(([name]) => !url.searchParams.has(name));
  url.search = [url.search.slice(1), joinPairs(missing)].filter(Boolean).join("&");
  const cookie = [joinPairs([...request.cookies, ...proof.cookies], "; "), proof.headers.cookie]
    .filter(Boolean)
    .join("; ");
  const headers = {
    "accept-encoding": ACCEPT_ENCODING,
    ...request.headers,
    ...(body && { "content-type": body.contentType, "content-length": String(body.bytes.length) }),
    ...proof.headers,
    ...(cookie && { cookie }),
  };
  return sendRequest(url, { method, headers, body: body?.bytes, signal, repeatable: method === "GET" });
}

/** As to a signed address of a file. It gets no credential, and the checks of `fetch_url`. */
async function sendAbroad(given: URL, proof: Proof, { signal, allowPrivate }: SendOptions): Promise<HttpResponse> {
  const url = new URL(given);
  // A server that redirects often keeps the query, with our key in it.
  const holdsKey = (text: string): boolean => proof.query.some(([, value]) => text.includes(value));
  url.search = url.search
    .slice(1)
    .split("&")
    .filter((pair) => !proof.query.some(([name]) => new URLSearchParams(pair).has(name)) && !holdsKey(pair))
    .join("&");
  const resolve = async (name: string): Promise<string[]> =>
    (await lookup(name, { all: true })).map(({ address }) => address);
  const addresses = await checkedAddresses(url, allowPrivate, resolve).catch((error: ToolError) => {
    throw new ToolError(`The API redirects to another site. ${error.message}`, {
      hint: "Only the agent's developer can allow a private address, with openapiTools' allowPrivate.",
    });
  });
  return sendRequest(url, { signal, addresses, proxy: false, headers: { "accept-encoding": ACCEPT_ENCODING } });
}
