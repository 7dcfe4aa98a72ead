import { ref, watch } from "vue";
import { Client, ClientError } from "../../../src/client/index.ts";
import { learnServerTime } from "../clock.ts";

export { path, type Query } from "../../../src/client/http.ts";
export { ClientError };

const TOKEN_KEY = "glassloop.token";

/** The API key or JWT. It lasts as long as the tab, and travels only in a header. */
export const token = ref(sessionStorage.getItem(TOKEN_KEY) ?? "");
watch(token, (value) => (value ? sessionStorage.setItem(TOKEN_KEY, value) : sessionStorage.removeItem(TOKEN_KEY)));

/** Set by any 401, since a token can expire at any time. */
export const signInNeeded = ref(false);

export const client = new Client<unknown>({
  url: new URL(".", document.baseURI),
  token: () => token.value,
  // A person is told at once, and chooses whether to try again.
  retrySeconds: 0,
  async fetch(url, init) {
    const response = await fetch(url, init);
    learnServerTime(response);
    if (response.status === 401) signInNeeded.value = true;
    return response;
  },
});

export function asClientError(error: unknown): ClientError {
  if (error instanceof ClientError) return error;
  return new ClientError("error", error instanceof Error ? error.message : `${error}`);
}
