import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import type * as Sdk from "@modelcontextprotocol/client";
import { messageOf, UsageError } from "../../../core/index.ts";
import { isLoopback } from "../../../http/index.ts";
import { loadPeer } from "../../peer.ts";
import type { McpServerConfig } from "../config.ts";
import { oauthFetch } from "./bearer.ts";
import { type SignIn, TokenFile } from "./token-file.ts";

export interface SignInOptions {
  /** Gets the address to the person, who opens it in a browser on this machine. */
  readonly open: (address: URL) => unknown;
  /** The default is ~/.glassloop/mcp-tokens.json. */
  readonly tokenFile?: string;
  /** The default gives up after ten minutes. */
  readonly signal?: AbortSignal;
}

const PATIENCE_MS = 600_000;
const CALLBACK = "/callback";

/** Signs in to an MCP server by OAuth, and saves the tokens for `connectMcp`. */
export async function signInToMcp(server: McpServerConfig, options: SignInOptions): Promise<void> {
  const { url = "", oauth = {} } = server;
  if (!isSecure(url)) throw new UsageError('Signing in takes a server whose "url" is https://, or on this machine.');
  const sdk = await loadPeer(import("@modelcontextprotocol/client"), "Using MCP tools", "@modelcontextprotocol/client");
  const listener = createServer();
  try {
    await once(listener.listen(oauth.callbackPort ?? 0, "127.0.0.1"), "listening");
    const signIn = await authorize(sdk, { ...server, url }, listener, options);
    await new TokenFile(options.tokenFile).update(url, async () => signIn);
  } catch (cause) {
    const advice = /regist/i.test(messageOf(cause))
      ? ' Register a client there, and set "oauth": { "clientId": … }.'
      : "";
    const why = cause instanceof TypeError && cause.cause ? messageOf(cause.cause) : messageOf(cause);
    const message = `Signing in to ${new URL(url).host} failed: ${why.replace(/\.$/, "")}.${advice}`;
    throw new UsageError(message, "invalid", { cause });
  } finally {
    listener.close().closeAllConnections();
  }
}

function isSecure(address: string): boolean {
  if (!URL.canParse(address)) return false;
  const url = new URL(address);
  return url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url));
}

/** The SDK does discovery, registration and PKCE, and checks the issuer and the resource. */
async function authorize(
  sdk: typeof Sdk,
  server: McpServerConfig & { readonly url: string },
  listener: Server,
  { open, signal = AbortSignal.timeout(PATIENCE_MS) }: SignInOptions,
): Promise<SignIn> {
  const { clientId, clientSecret, scope: wanted } = server.oauth ?? {};
  const redirectUrl = `http://127.0.0.1:${(listener.address() as AddressInfo).port}${CALLBACK}`;
  const state = randomUUID();
  const kept: {
    client?: Sdk.OAuthClientInformationMixed;
    discovery?: Sdk.OAuthDiscoveryState;
    tokens?: Sdk.OAuthTokens;
    verifier?: string;
    resource?: string;
    address?: URL;
  } = {};
  const keep =
    <Name extends keyof typeof kept>(name: Name) =>
    (value: (typeof kept)[Name]): void => {
      kept[name] = value;
    };
  const provider: Sdk.OAuthClientProvider = {
    redirectUrl,
    clientMetadata: { client_name: "glassloop", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    state: () => state,
    clientInformation: (context) =>
      kept.client ?? (clientId ? { client_id: clientId, client_secret: clientSecret, ...context } : undefined),
    saveClientInformation: keep("client"),
    tokens: () => undefined,
    saveTokens: keep("tokens"),
    codeVerifier: () => kept.verifier ?? "",
    saveCodeVerifier: keep("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep("discovery"),
    saveResourceUrl: keep("resource"),
    redirectToAuthorization: keep("address"),
  };
  const { resourceMetadataUrl, scope } = await challengeOf(sdk, server);
  const request = { serverUrl: server.url, resourceMetadataUrl, scope: wanted ?? scope, fetchFn: oauthFetch };
  await sdk.auth(provider, request);
  // The server chose it, and `open` may hand it to the system.
  if (!kept.address || !isSecure(kept.address.href)) throw new Error("its sign-in page is not an https:// address");
  const [answer] = await Promise.all([callback(listener, state, signal), open(kept.address)]);
  const authorizationCode = answer.get("code");
  if (!authorizationCode) throw new Error(`it was refused (${answer.get("error")?.replace(/\W/g, "") ?? "no code"})`);
  await sdk.auth(provider, { ...request, authorizationCode, iss: answer.get("iss") ?? undefined });
  const { tokens, client, discovery, resource } = kept;
  if (!tokens || !client || !discovery) throw new Error("it gave no token");
  const { authorizationServerUrl: authorizationServer, authorizationServerMetadata: metadata } = discovery;
  return { tokens, client, authorizationServer, metadata, resource };
}

/** A server's 401 says where its metadata is, and which scopes it wants. */
async function challengeOf(
  sdk: typeof Sdk,
  { url = "", type, headers }: McpServerConfig,
): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const ping = { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }) };
  const response = await oauthFetch(url, {
    ...(type !== "sse" && ping),
    headers: { ...headers, accept: "application/json, text/event-stream", "content-type": "application/json" },
  });
  await response.body?.cancel();
  return sdk.extractWWWAuthenticateParams(response);
}

/** Any page in the browser can call this port, so only a request with our `state` counts. */
function callback(listener: Server, state: string, signal: AbortSignal): Promise<URLSearchParams> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(new Error("nobody finished it in the browser")));
    listener.on("request", ({ url = "" }, response) => {
      const answer = new URLSearchParams(url.slice(CALLBACK.length));
      if (!url.startsWith(`${CALLBACK}?`) || answer.get("state") !== state) return void response.writeHead(404).end();
      response.setHeader("content-type", "text/plain").end("You can close this page.", () => resolve(answer));
    });
  });
}
