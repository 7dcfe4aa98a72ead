import type { JsonObject, Message, Model } from "../../core/index.ts";
import { type Dialect, dialectOf } from "../dialect.ts";
import { parseBaseURL, urlUnder } from "../http/address.ts";
import { Endpoint } from "../http/endpoint.ts";
import { httpModel, type Target } from "../http-model.ts";
import { checkListed } from "../listing.ts";
import type { Provider } from "../providers.ts";
import { Signatures } from "../wire/signed.ts";
import { type Amendment, amendmentFor, IGNORES_TOOL_CHOICE, refusesSignature } from "./amend.ts";
import { ChatReader } from "./reply.ts";
import { type ChatRequest, ChatWriter } from "./request.ts";

/** What refusals have taught, by endpoint and model, so that later runs do not repeat the refused request. */
const learnt = new Map<string, Dialect>();

export function chatModel(provider: Provider, target: Target): Model {
  return httpModel<ChatRequest>(provider, target, "chat", ({ id }, known) => {
    const base = parseBaseURL(target.baseURL);
    const endpoint = new Endpoint(provider, urlUnder(base, "/chat/completions"), target);
    const listURL = urlUnder(base, "/models");
    const lessons = target.fetch ? new Map<string, Dialect>() : learnt;
    const place = `${endpoint.url.href} ${id}`;
    const preset = dialectOf(target.model, provider.dialect);
    const signatures = new Signatures(id);
    const newWriter = (dialect: Dialect): ChatWriter =>
      new ChatWriter(target, dialect, signatures.areValid, dialect.lowDefaultLimit ? known?.output : undefined);
    let writer = newWriter(preset);
    const currentWriter = (): ChatWriter => {
      const dialect = lessons.get(place) ?? preset;
      if (writer.dialect !== dialect) writer = newWriter(dialect);
      return writer;
    };

    function learn({ change, why }: Amendment): string {
      // Another run may have learnt something else since this request was written.
      const { dialect } = currentWriter();
      const omit = [...new Set([...dialect.omit, ...(change.omit ?? [])])];
      lessons.set(place, { ...dialect, ...change, omit });
      return why;
    }

    function disown(messages: readonly Message[]): string | undefined {
      if (!signatures.giveUp(messages)) return undefined;
      writer = newWriter(writer.dialect);
      return "refuses this thread's signatures, so they are now left out";
    }

    return {
      endpoint,
      listURL,
      write(request, outputCeiling, earlier) {
        const sent = (earlier ? newWriter({ ...preset, ...earlier }) : currentWriter()).write(request, outputCeiling);
        return sent.dialect === preset ? sent : { ...sent, learnt: sent.dialect as unknown as JsonObject };
      },
      reader: (sent, draft) => new ChatReader(endpoint, sent, draft),
      amend(refusal, sent) {
        const amendment = amendmentFor(refusal, sent);
        if (amendment) return learn(amendment);
        return refusesSignature(refusal) ? disown(sent.messages) : undefined;
      },
      review: (sent, reply) =>
        sent.fields.tool_choice === "none" && reply.calls.length > 0 ? learn(IGNORES_TOOL_CHOICE) : undefined,
      check: (signal) => checkListed(endpoint, listURL, target.model, signal),
    };
  });
}
