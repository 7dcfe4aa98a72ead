import type { Model } from "../../core/index.ts";
import { parseBaseURL, urlUnder } from "../http/address.ts";
import { Endpoint } from "../http/endpoint.ts";
import { httpModel, type Target } from "../http-model.ts";
import { checkListed } from "../listing.ts";
import type { Provider } from "../providers.ts";
import { ResponsesReader } from "./reply.ts";
import { type ResponsesRequest, ResponsesWriter } from "./request.ts";

/** This API's first bytes come at once, so a model's silent thinking falls between two events. */
const STALL_MS = 300_000;

export function responsesModel(provider: Provider, target: Target): Model {
  return httpModel<ResponsesRequest>(provider, target, "responses", ({ id }) => {
    const base = parseBaseURL(target.baseURL);
    const timeouts = { ...target.timeouts, stallMs: target.timeouts?.stallMs ?? STALL_MS };
    const endpoint = new Endpoint(provider, urlUnder(base, "/responses"), { ...target, timeouts });
    const listURL = urlUnder(base, "/models");
    const writer = new ResponsesWriter(id, target);
    return {
      endpoint,
      listURL,
      write: (request, outputCeiling) => writer.write(request, outputCeiling),
      reader: (sent, draft) => new ResponsesReader(endpoint, sent, draft),
      amend: (refusal, sent) => writer.amend(refusal, sent),
      check: (signal) => checkListed(endpoint, listURL, target.model, signal),
    };
  });
}
