import { type Message, type Model, ModelError, type Reason } from "../../core/index.ts";
import { type Dialect, dialectOf } from "../dialect.ts";
import { parseBaseURL, urlUnder } from "../http/address.ts";
import { Endpoint } from "../http/endpoint.ts";
import { httpModel, type Target } from "../http-model.ts";
import type { Provider } from "../providers.ts";
import { listIn, objectIn, textIn } from "../wire/loose.ts";
import { type Amendment, amendmentFor, IGNORES_TOOL_CHOICE, refusesSignature } from "./amend.ts";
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
    /** One thread's bad signature must not cost other threads their reasoning. */
    const badlySigned = new WeakSet<Message>();
    const isOwn = (message: Message): boolean =>
      message.role === "assistant" && message.provider?.model === id && !badlySigned.has(message);
    let writer = new ChatWriter(target, preset, isOwn);
    const currentWriter = (): ChatWriter => {
      const dialect = lessons.get(place) ?? preset;
      if (writer.dialect !== dialect) writer = new ChatWriter(target, dialect, isOwn);
      return writer;
    };
    const audit = new PromptAudit(provider, endpoint, (request) => currentWriter().write(request).body);

    function learn({ change, why }: Amendment): Reason {
      // Another run may have learnt something else since this request was written.
      const { dialect } = currentWriter();
      const omit = [...new Set([...dialect.omit, ...(change.omit ?? [])])];
      lessons.set(place, { ...dialect, ...change, omit });
      return { code: "request_amended", message: `${id} ${why}.` };
    }

    function disown(messages: readonly Message[]): Reason | undefined {
      const own = messages.filter(isOwn);
      if (own.length === 0) return undefined;
      for (const message of own) badlySigned.add(message);
      writer = new ChatWriter(target, writer.dialect, isOwn);
      return { code: "request_amended", message: `${id} refuses this thread's signatures, so they are now left out.` };
    }

    return {
      endpoint,
      write: (request, outputCeiling) => currentWriter().write(request, outputCeiling),
      reader: (sent, draft) => new ChatReader(endpoint, sent, draft),
      amend(refusal, sent) {
        const amendment = amendmentFor(refusal, sent);
        if (amendment) return learn(amendment);
        return refusesSignature(refusal) ? disown(sent.messages) : undefined;
      },
      review(request, sent, reply, options) {
        if (sent.fields.tool_choice === "none" && reply.calls.length > 0) {
          options.onDelta({ type: "warning", ...learn(IGNORES_TOOL_CHOICE) });
        }
        return audit.review(request, sent, reply, options);
      },
      check: (signal) => checkListed(endpoint, urlUnder(base, "/models"), target.model, signal),
    };
  });
}

/** Asks for the list of models, which proves the address and the key. */
async function checkListed(endpoint: Endpoint, url: URL, model: string, signal: AbortSignal): Promise<void> {
  const list = await endpoint.look(url, signal).catch((error: unknown) => {
    // Not every server has the list.
    if (error instanceof ModelError && error.code === "not_found") return endpoint.knock(signal);
    throw error;
  });
  const entries = listIn(objectIn(list).data).map(objectIn);
  // Hosted providers answer to aliases that they do not list, and llama-server to any name.
  if (!entries.some((entry) => entry.owned_by === "library" || entry.owned_by === "vllm")) return;
  const names = entries.map((entry) => textIn(entry.id));
  if (names.includes(model) || names.includes(`${model}:latest`)) return;
  throw new ModelError("not_found", `${url.host} has no model "${model}". It has: ${names.slice(0, 12).join(", ")}.`);
}
