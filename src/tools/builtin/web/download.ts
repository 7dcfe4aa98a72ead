import { lookup } from "node:dns/promises";
import { isIP, type LookupFunction } from "node:net";
import { Agent, type Dispatcher, fetch, ProxyAgent } from "undici";
import { ToolError } from "../../../core/index.ts";
import { checkedAddresses } from "./address-guard.ts";
import type { FetchUrlOptions } from "./fetch-url.ts";
import { causeOf, isTransient, readAtMost } from "./http.ts";

export interface Download {
  /** After redirects. */
  readonly url: URL;
  readonly contentType: string;
  readonly bytes: Buffer;
  readonly cut: boolean;
}

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const TEXT_TYPE = /^\s*(text\/|application\/([\w.-]+\+)?(json|xml|javascript|x-ndjson|(x-)?yaml|toml)\b|$)/i;
const HEADERS = { "user-agent": "glassloop", accept: "text/html, text/*;q=0.9, application/json;q=0.9, */*;q=0.1" };

async function systemResolver(hostname: string): Promise<string[]> {
  return (await lookup(hostname, { all: true })).map(({ address }) => address);
}

function pinnedTo(addresses: readonly string[]): Dispatcher {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  const pinned: LookupFunction = (_hostname, _options, done) => process.nextTick(done, null, all);
  return new Agent({ connect: { lookup: pinned, autoSelectFamily: true } });
}

/** Follows redirects itself, so that every hop is checked before anything is sent to it. */
export async function download(start: URL, options: FetchUrlOptions, signal: AbortSignal): Promise<Download> {
  const { allowPrivate = [], resolve = systemResolver, maxBytes = 2_000_000, proxy } = options;
  let url = start;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const addresses = await checkedAddresses(url, allowPrivate, resolve);
    const dispatcher = proxy ? new ProxyAgent(proxy) : pinnedTo(addresses);
    try {
      const { status, headers, body } = await fetch(url, { dispatcher, signal, headers: HEADERS, redirect: "manual" });
      const location = headers.get("location");
      if (REDIRECTS.includes(status) && location !== null) {
        // Header values arrive as Latin-1, and servers send unescaped paths as UTF-8.
        url = new URL(Buffer.from(location, "latin1").toString(), url);
        continue;
      }
      if (status >= 300)
        throw new ToolError(`${url.host} answered HTTP ${status}.`, { retryable: isTransient(status) });
      const contentType = headers.get("content-type") ?? "";
      if (!TEXT_TYPE.test(contentType)) throw new ToolError(`The address holds ${contentType}, which is not text.`);
      return { url, contentType, ...(await readAtMost(body, maxBytes)) };
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ToolError) throw error;
      const unusedProxy = !proxy && (process.env.HTTPS_PROXY || process.env.https_proxy);
      throw new ToolError(`${url.host} could not be fetched: ${causeOf(error)}`, {
        hint: unusedProxy ? "A proxy is set, but this tool uses one only when given fetchUrl({ proxy })." : undefined,
        retryable: true,
      });
    } finally {
      await dispatcher.destroy();
    }
  }
  throw new ToolError(`The address redirects more than ${MAX_REDIRECTS} times.`);
}
