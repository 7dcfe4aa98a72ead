import type * as Sdk from "@modelcontextprotocol/client";
import type { McpServerConfig } from "./config.ts";
import { GroupTransport } from "./stdio.ts";

/** The JSON-RPC code of the error that stands in for a reply whose stream broke. No server sends it. */
export const REPLY_LOST = -31_999;
const LARGEST_MESSAGE_BYTES = 64 * 2 ** 20;

export async function transportFor(
  sdk: typeof Sdk,
  config: McpServerConfig,
  fetch: Sdk.FetchLike,
): Promise<Sdk.Transport> {
  const { command = "", args = [], cwd, url, headers, type } = config;
  if (url) {
    const options = { requestInit: { headers }, fetch };
    if (type === "sse") return new sdk.SSEClientTransport(new URL(url), options);
    return noticingLostReplies(new sdk.StreamableHTTPClientTransport(new URL(url), options));
  }
  const { getDefaultEnvironment, StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const variables = Object.entries({ ...getDefaultEnvironment(), ...config.env });
  const env = Object.fromEntries(variables.filter((entry): entry is [string, string] => entry[1] !== null));
  const launch = { command, args: [...args], cwd, env };
  const limit = { maxBufferSize: LARGEST_MESSAGE_BYTES };
  // Windows has no process groups, and needs the SDK's way of starting `npx.cmd`.
  if (process.platform === "win32") return new StdioClientTransport({ ...launch, ...limit });
  return new GroupTransport(launch, new sdk.ReadBuffer(limit));
}

/** Left to itself, the SDK waits out the time-out for a call whose server died while streaming. */
function noticingLostReplies(transport: Sdk.Transport): Sdk.Transport {
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!("method" in message && "id" in message && message.method === "tools/call")) return send(message, options);
    const error = { code: REPLY_LOST, message: "the connection broke" };
    // After a real reply the id is no longer known, so this one is dropped.
    const onRequestStreamEnd = (): void => transport.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return send(message, { ...options, onRequestStreamEnd });
  };
  return transport;
}
