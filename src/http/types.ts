import type { Readable } from "node:stream";

export type ResponseHeaders = Readonly<Record<string, string | string[] | undefined>>;

export interface RequestOptions {
  /** The default is POST with a body, and GET without. */
  readonly method?: string;
  /** Names in lower case. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Buffer | string;
  /** A proxy's URL, or false for none, in place of what the proxy variables say. */
  readonly proxy?: string | false;
  /** Without a proxy, connect only to these IP addresses, and do not look the host up. */
  readonly addresses?: readonly string[];
  /** It does no harm if it arrives twice, so it is sent again when a kept connection turns out to be closed. */
  readonly repeatable?: boolean;
  /** The default is 10,000. */
  readonly connectTimeoutMs?: number;
}

/** A request with its defaults filled in. */
export type PreparedRequest = RequestOptions & Required<Pick<RequestOptions, "method" | "connectTimeoutMs">>;

export interface StartedRequest {
  /** Resolves when the headers arrive. */
  readonly response: Promise<HttpResponse>;
  /** Ends the request, or the reading of its body. Does nothing once that is over. */
  abort(reason: Error): void;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: ResponseHeaders;
  /** As it was sent, so perhaps compressed. Read it to its end or destroy it. */
  readonly body: Readable;
}
