import type * as Sdk from "@modelcontextprotocol/client";
import { messageOf } from "../../../core/index.ts";
import { sdkFetch } from "../fetch.ts";
import type { SignIn, TokenFile } from "./token-file.ts";

const OAUTH_TIMEOUT_MS = 15_000;
const ENDED = ["invalid_grant", "invalid_client", "unauthorized_client"];
const SECRETS_KEPT = 8;

export const oauthFetch: Sdk.FetchLike = (url, init) =>
  sdkFetch(url, { ...init, signal: AbortSignal.timeout(OAUTH_TIMEOUT_MS) });

/** Sends a server the token of its sign-in, and refreshes it. It never starts a sign-in, since nobody may be there. */
export class Bearer {
  /** The latest tokens, to be hidden wherever the server repeats them. */
  secrets: readonly string[] = [];
  /** Why the last refresh failed, when the sign-in itself may still be good. */
  problem?: string;
  readonly #sdk: typeof Sdk;
  readonly #server: string;
  readonly #file: TokenFile;

  constructor(sdk: typeof Sdk, server: string, file: TokenFile) {
    this.#sdk = sdk;
    this.#server = server;
    this.#file = file;
  }

  /** A request that got 401 was not acted on, so even a write is sent again. */
  readonly fetch: Sdk.FetchLike = async (url, init) => {
    const isOwn = new URL(url).origin === new URL(this.#server).origin;
    const signIn = isOwn ? await this.#file.get(this.#server) : undefined;
    const response = await sdkFetch(url, this.#signed(init, signIn));
    if (response.status !== 401 || !signIn) return response;
    const renewed = await this.#renew(signIn);
    if (!renewed) return response;
    await response.body?.cancel();
    return sdkFetch(url, this.#signed(init, renewed));
  };

  #signed(init: RequestInit | undefined, signIn: SignIn | undefined): RequestInit | undefined {
    if (!signIn) return init;
    const token = signIn.tokens.access_token;
    this.secrets = [...new Set([token, ...this.secrets])].slice(0, SECRETS_KEPT);
    const headers = new Headers(init?.headers);
    headers.set("authorization", `Bearer ${token}`);
    return { ...init, headers };
  }

  async #renew(refused: SignIn): Promise<SignIn | undefined> {
    this.problem = undefined;
    try {
      return await this.#file.update(this.#server, async (now) => {
        if (now?.tokens.access_token !== refused.tokens.access_token) return now;
        const { tokens, client, authorizationServer, metadata, resource } = now;
        if (!tokens.refresh_token) return undefined;
        const request = { metadata, resource, clientInformation: client, refreshToken: tokens.refresh_token };
        const renewed = await this.#sdk.refreshAuthorization(authorizationServer, { ...request, fetchFn: oauthFetch });
        return { ...now, tokens: renewed };
      });
    } catch (error) {
      const code = error instanceof this.#sdk.OAuthError ? error.code : undefined;
      // Only the code, because the rest may repeat the refresh token.
      if (!ENDED.includes(String(code))) this.problem = code ?? messageOf(error);
      return undefined;
    }
  }
}
