import { lookup } from "node:dns/promises";
import { ToolError } from "../../../core/index.ts";
import {
  ACCEPT_ENCODING,
  type HttpResponse,
  proxyIn,
  readBody,
  redirectTarget,
  sendRequest,
} from "../../../http/index.ts";
import { isDocument } from "../../documents/kind.ts";
import { checkedAddresses } from "./address-guard.ts";
import { causeOf, isTransient } from "./http.ts";

export interface FetchUrlOptions {
  /** Hosts ("wiki.corp", "localhost:8080"), addresses or CIDR ranges to fetch although they are not public. */
  readonly allowPrivate?: readonly string[];
  /** A longer page is cut, and a longer document refused. The default is 2 MB and 20 MB, after decompression. */
  readonly maxBytes?: number;
  /** For one attempt, with its redirects. The default is 30 s. */
  readonly timeoutMs?: number;
  /**
   * An HTTP proxy to go through. Addresses are still checked, but the proxy looks the name up again and may get
   * another answer, so it must keep private addresses out itself. That is why the proxy variables do not set this.
   */
  readonly proxy?: string;
  /** Gives a host's IP addresses, in place of the system's resolver. */
  readonly resolve?: (hostname: string) => Promise<readonly string[]>;
}

export interface Download {
  /** After redirects. */
  readonly url: URL;
  readonly contentType: string;
  readonly bytes: Buffer;
  readonly cut: boolean;
}

const MAX_REDIRECTS = 5;
const TEXT_TYPE = /^\s*(text\/|application\/([\w.-]+\+)?(json|xml|javascript|x-ndjson|(x-)?yaml|toml)\b|$)/i;
/** Many servers send a document as a mere download. */
const DOCUMENT_TYPE = /pdf|officedocument|msword|ms-(excel|word)|octet-stream|download/i;
const PAGE_BYTES = 2_000_000;
const DOCUMENT_BYTES = 20_000_000;
const HEADERS = {
  "accept-encoding": ACCEPT_ENCODING,
  accept: "text/html, text/*;q=0.9, application/json;q=0.9, */*;q=0.1",
};

async function systemResolver(hostname: string): Promise<string[]> {
  return (await lookup(hostname, { all: true })).map(({ address }) => address);
}

/** Follows redirects itself, so that every hop is checked before anything is sent to it. */
export async function download(start: URL, options: FetchUrlOptions, signal: AbortSignal): Promise<Download> {
  const { allowPrivate = [], resolve = systemResolver, maxBytes, proxy } = options;
  let url = start;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const addresses = await checkedAddresses(url, allowPrivate, resolve);
    let response: HttpResponse | undefined;
    try {
      // Never the proxy variables: a proxy looks the name up again, and may reach an address that was not checked.
      response = await sendRequest(url, { signal, headers: HEADERS, addresses, proxy: proxy ?? false });
      const { status, headers } = response;
      const target = redirectTarget(response, url);
      if (target) {
        url = target;
        continue;
      }
      if (status >= 300)
        throw new ToolError(`${url.host} answered HTTP ${status}.`, { retryable: isTransient(status) });
      const contentType = String(headers["content-type"] ?? "");
      if (TEXT_TYPE.test(contentType))
        return { url, contentType, ...(await readBody(response, maxBytes ?? PAGE_BYTES)) };
      const notText = new ToolError(`The address holds ${contentType}, which is not text, PDF, Word or Excel.`);
      if (!DOCUMENT_TYPE.test(contentType)) throw notText;
      const body = await readBody(response, maxBytes ?? DOCUMENT_BYTES);
      if (!isDocument(url.pathname, body.bytes)) throw notText;
      return { url, contentType, ...body };
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ToolError) throw error;
      const unusedProxy = !proxy && proxyIn(process.env, url.protocol);
      throw new ToolError(`${url.host} could not be fetched: ${causeOf(error)}`, {
        hint: unusedProxy ? "A proxy is set, but this tool uses one only when given fetchUrl({ proxy })." : undefined,
        retryable: true,
      });
    } finally {
      response?.body.destroy();
    }
  }
  throw new ToolError(`The address redirects more than ${MAX_REDIRECTS} times.`);
}
