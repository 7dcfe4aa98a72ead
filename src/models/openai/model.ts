import { type Model, ModelError } from "../../core/index.ts";
import { type Dialect, dialectOf } from "../dialect.ts";
import { parseBaseURL, urlUnder } from "../http/address.ts";
import { Endpoint } from "../http/endpoint.ts";
import { httpModel, type Target } from "../http-model.ts";
import type { Provider } from "../providers.ts";
import { listIn, objectIn, textIn } from "../wire/loose.ts";
import { amendmentFor } from "./amend.ts";
import { PromptAudit } from "./audit.ts";
import { ChatReader } from "./reply.ts";
import { type ChatRequest, ChatWriter } from "./request.ts";

/** What refusals have taught, by endpoint and model, so that no run pays for the same lesson again. */
const learnt = new Map<string, Dialect>();

export function chatModel(provider: Provider, target: Target): Model {
  return httpModel<ChatRequest>(provider, target, ({ id }) => {
    const base = parseBaseURL(target.baseURL);
    const endpoint = new Endpoint(provider, urlUnder(base, "/chat/completions"), target);
    const lessons = target.fetch ? new Map<string, Dialect>() : learnt;
    const place = `${endpoint.url.href} ${id}`;
    const preset = dialectOf(target.model, provider.dialect);
    let writer = new ChatWriter(id, target, preset);
    const currentWriter = (): ChatWriter => {
      const dialect = lessons.get(place) ?? preset;
      if (writer.dialect !== dialect) writer = new ChatWriter(id, target, dialect);
      return writer;
    };
    const audit = new PromptAudit(provider, endpoint, (request) => currentWriter().write(request).body);

    return {
      endpoint,
      write: (request, outputCeiling) => currentWriter().write(request, outputCeiling),
      reader: (sent, draft) => new ChatReader(endpoint, sent, draft),
      amend(refusal, sent) {
        const amendment = amendmentFor(refusal, sent);
        if (!amendment) return undefined;
        // Another run may have learnt something else since this request was written.
        const { dialect } = currentWriter();
        const omit = [...new Set([...dialect.omit, ...(amendment.change.omit ?? [])])];
        lessons.set(place, { ...dialect, ...amendment.change, omit });
        return { code: "request_amended", message: `${id} ${amendment.why}.` };
      },
      review: (request, sent, reply, options) => audit.review(request, sent, reply, options),
      check: (signal) => checkListed(endpoint, urlUnder(base, "/models"), target.model, signal),
    };
  });
}

/** Asks for the list of models, which proves the address and the key. */
async function checkListed(endpoint: Endpoint, url: URL, model: string, signal: AbortSignal): Promise<void> {
  const list = await endpoint.look(url, signal).catch(async (error: unknown) => {
    if (!(error instanceof ModelError) || error.code !== "not_found") throw error;
    // Not every server has the list. One that is really there refuses a request without messages as invalid.
    const body = Buffer.from(JSON.stringify({ model, messages: [] }));
    await endpoint.look(endpoint.url, signal, body).catch((refusal: unknown) => {
      if (!(refusal instanceof ModelError) || refusal.code !== "bad_request") throw refusal;
    });
  });
  const entries = listIn(objectIn(list).data).map(objectIn);
  // Hosted providers answer to aliases that they do not list, and llama-server to any name.
  if (!entries.some((entry) => entry.owned_by === "library" || entry.owned_by === "vllm")) return;
  const names = entries.map((entry) => textIn(entry.id));
  if (names.includes(model) || names.includes(`${model}:latest`)) return;
  throw new ModelError("not_found", `${url.host} has no model "${model}". It has: ${names.slice(0, 12).join(", ")}.`);
}
