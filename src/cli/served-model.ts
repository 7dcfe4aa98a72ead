import { type ModelError, UsageError } from "../core/index.ts";
import { parseBaseURL, urlUnder } from "../models/http/address.ts";
import { Endpoint } from "../models/http/endpoint.ts";
import { CUSTOM } from "../models/providers.ts";
import type { ModelSettings } from "../models/resolve.ts";
import { listIn, objectIn, textIn } from "../models/wire/loose.ts";

const NAMES_SHOWN = 8;

/** A server that holds one model, as llama-server does, needs no `--model`. */
export async function servedModel(baseURL: string, settings: ModelSettings): Promise<string> {
  const url = urlUnder(parseBaseURL(baseURL), "/models");
  const endpoint = new Endpoint(CUSTOM, url, { apiKey: process.env.GLASSLOOP_API_KEY, ...settings, model: "" });
  const list = await endpoint.look(url, new AbortController().signal).catch((error: ModelError) => {
    if (error.status === undefined) throw error;
  });
  const names = listIn(objectIn(list ?? undefined).data).map((entry) => textIn(objectIn(entry).id));
  if (names.length === 1 && names[0]) return names[0];
  const choice = names.length > 0 ? ` It has ${names.slice(0, NAMES_SHOWN).join(", ")}.` : "";
  throw new UsageError(`Say which model of ${url.host} to use, with --model NAME.${choice}`);
}
