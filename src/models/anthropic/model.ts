import type { Model } from "../../core/index.ts";
import { parseBaseURL, urlUnder } from "../http/address.ts";
import { Endpoint } from "../http/endpoint.ts";
import { Refusal } from "../http/refusal.ts";
import { httpModel, type Target } from "../http-model.ts";
import type { Provider } from "../providers.ts";
import { MessagesReader } from "./reply.ts";
import { type MessagesRequest, MessagesWriter } from "./request.ts";

const API_HEADERS = { "anthropic-version": "2023-06-01" };
const VERSIONED_PATH = /\/v1(\/messages)?$/;
/** The list comes twenty at a time unless more are asked for, and this is the most. */
const LIST_PAGE = "1000";

export function messagesAccess(provider: Provider, target: Target): { endpoint: Endpoint; listURL: URL } {
  const base = parseBaseURL(target.baseURL);
  const endpoint = new Endpoint(provider, urlUnder(base, "/v1/messages", VERSIONED_PATH), target, API_HEADERS);
  const listURL = urlUnder(base, "/v1/models", VERSIONED_PATH);
  listURL.searchParams.set("limit", LIST_PAGE);
  return { endpoint, listURL };
}

export function messagesModel(provider: Provider, target: Target): Model {
  return httpModel<MessagesRequest>(provider, target, "anthropic", ({ id }, known) => {
    const { endpoint, listURL } = messagesAccess(provider, target);
    const writer = new MessagesWriter(id, target, known?.output);
    return {
      endpoint,
      listURL,
      write: (request, outputCeiling) => writer.write(request, outputCeiling),
      reader: (sent, draft) => new MessagesReader(endpoint, sent, draft),
      amend: (refusal, sent) => writer.amend(refusal, sent),
      async check(signal) {
        // Counting is free, and proves the address, the key and the model's name at once.
        const body = JSON.stringify({ model: target.model, messages: [{ role: "user", content: "Hello" }] });
        const url = urlUnder(endpoint.url, "/v1/messages/count_tokens", VERSIONED_PATH);
        await endpoint.quickRequest(url, signal, Buffer.from(body)).catch((error: unknown) => {
          // Others who serve this API seldom count.
          const lacksRoute =
            error instanceof Refusal && error.code === "not_found" && !/model/i.test(error.providerError.text);
          if (lacksRoute) return endpoint.probe(signal);
          throw error;
        });
      },
    };
  });
}
