import { z } from "zod";
import { ToolError } from "../../../core/index.ts";
import { getJson, type Service } from "./http.ts";

export interface SearchResult {
  readonly title?: string | null;
  readonly url: string;
  readonly snippet?: string | null;
  readonly date?: string | null;
}

export interface SearchProvider {
  readonly name: string;
  readonly keyVariable?: string;
  readonly urlVariable: string;
  readonly baseURL?: string;
  readonly path: string;
  search(service: Service, query: string, count: number, signal: AbortSignal): Promise<SearchResult[]>;
}

const text = z.string().nullish();
const page = z.object({ title: text, url: z.string(), content: text });

const tavilyReply = z.object({ results: z.array(page.extend({ published_date: text })) });
const tavily: SearchProvider = {
  name: "Tavily",
  keyVariable: "TAVILY_API_KEY",
  urlVariable: "TAVILY_URL",
  baseURL: "https://api.tavily.com",
  path: "/search",
  async search(service, query, count, signal) {
    const request = { headers: { authorization: `Bearer ${service.key}` }, body: { query, max_results: count } };
    const { results } = await getJson({ ...service, ...request }, {}, tavilyReply, signal);
    return results.map((each) => ({ ...each, snippet: each.content, date: each.published_date }));
  },
};

const braveReply = z.object({
  type: z.literal("search"),
  web: z.object({ results: z.array(page.extend({ description: text, page_age: text })) }).nullish(),
});
const brave: SearchProvider = {
  name: "Brave Search",
  keyVariable: "BRAVE_API_KEY",
  urlVariable: "BRAVE_URL",
  baseURL: "https://api.search.brave.com",
  path: "/res/v1/web/search",
  async search(service, q, count, signal) {
    const headers = { accept: "application/json", "x-subscription-token": service.key ?? "" };
    const { web } = await getJson({ ...service, headers }, { q, count, text_decorations: "false" }, braveReply, signal);
    // Its passages are HTML, with entities even when it is asked for no markup.
    const { DomUtils, parseDocument } = await import("htmlparser2");
    return (web?.results ?? []).map((each) => ({
      ...each,
      snippet: DomUtils.textContent(parseDocument(each.description ?? "")),
      date: each.page_age,
    }));
  },
};

const bochaPage = z.object({ name: text, url: z.string(), snippet: text, summary: text, datePublished: text });
const bochaReply = z.object({
  code: z.union([z.number(), z.string()]),
  msg: text,
  data: z.object({ webPages: z.object({ value: z.array(bochaPage).nullish() }).nullish() }).nullish(),
});
const bocha: SearchProvider = {
  name: "Bocha",
  keyVariable: "BOCHA_API_KEY",
  urlVariable: "BOCHA_URL",
  baseURL: "https://api.bochaai.com",
  path: "/v1/web-search",
  async search(service, query, count, signal) {
    const request = { headers: { authorization: `Bearer ${service.key}` }, body: { query, count, summary: true } };
    const { code, msg, data } = await getJson({ ...service, ...request }, {}, bochaReply, signal);
    if (Number(code) !== 200) throw new ToolError(`Bocha answered with the code ${code}: ${msg ?? "no reason given"}`);
    return (data?.webPages?.value ?? []).map(({ name, url, summary, snippet, datePublished }) => ({
      title: name,
      url,
      snippet: summary || snippet,
      date: datePublished,
    }));
  },
};

const searxngReply = z.object({
  results: z.array(page.extend({ url: text, publishedDate: text })),
  unresponsive_engines: z.array(z.array(z.unknown())).default([]),
});
const searxng: SearchProvider = {
  name: "SearXNG",
  urlVariable: "SEARXNG_URL",
  path: "/search",
  async search(service, q, _count, signal) {
    const meanings = { 403: "Its owner must add json to search.formats in settings.yml." };
    const reply = await getJson({ ...service, meanings }, { q, format: "json" }, searxngReply, signal);
    // Or the model would conclude that nothing has been written on the subject.
    if (reply.results.length === 0 && reply.unresponsive_engines.length > 0) {
      const failed = reply.unresponsive_engines.map((each) => each.join(": ")).join(", ");
      throw new ToolError(`SearXNG found nothing, and some of its engines failed (${failed}).`);
    }
    return reply.results.map(({ title, url, content, publishedDate }) => ({
      title,
      url: url ?? "",
      snippet: content,
      date: publishedDate,
    }));
  },
};

/** In the order in which one is chosen. */
export const SEARCH_PROVIDERS = { tavily, brave, bocha, searxng } as const;
