import { z } from "zod";
import { type KeysOf, refuseUnknown, type Tool, UsageError } from "../../../core/index.ts";
import { tool, toolResult } from "../../tool.ts";
import { leanInput, TEXT } from "../lean-input.ts";
import { checkKey, endpoint } from "./http.ts";
import { SEARCH_PROVIDERS, type SearchProvider, type SearchResult } from "./search-providers.ts";

export interface WebSearchOptions {
  /** The default is `GLASSLOOP_SEARCH`, or else the first whose key or address is set. */
  readonly provider?: keyof typeof SEARCH_PROVIDERS;
  /** The default is `TAVILY_API_KEY`, `BRAVE_API_KEY` or `BOCHA_API_KEY`. */
  readonly apiKey?: string;
  /** For SearXNG, the default is `SEARXNG_URL`. */
  readonly baseURL?: string;
  /** How many to give, up to 20. The default is 8. */
  readonly results?: number;
}

const OPTIONS: KeysOf<WebSearchOptions> = { provider: 1, apiKey: 1, baseURL: 1, results: 1 };
const LONGEST_QUERY = 400;
const LONGEST_SNIPPET = 1_000;
/** A scheme, or a host with more after it. A service might visit it, or give it back as a link that needs no approval. */
const ADDRESS = /:\/\/|[\p{L}\p{N}][.。][\p{L}\p{N}-]+\.?(?::\d+)?[/\\?#][^\s"')]/u;
/** SearXNG passes such a query to the site that it names. */
const BANG = /(?:^|\s)![^\s=]/;

export function hasSearchProvider(options: WebSearchOptions = {}): boolean {
  return providerFor(options) !== undefined;
}

/** Searches the web. Throws when no service has a key or an address. */
export function webSearch(options: WebSearchOptions = {}): Tool {
  const provider = providerFor(options);
  if (!provider) {
    const variables = Object.values(SEARCH_PROVIDERS).map(chosenBy).join(", ");
    throw new UsageError(`web_search needs a service. Set one of ${variables}, or pass provider.`);
  }
  const { name, keyVariable, urlVariable } = provider;
  const { results: count = 8, baseURL = variable(urlVariable) ?? provider.baseURL } = options;
  if (!(Number.isInteger(count) && count >= 1 && count <= 20)) throw new UsageError("`results` must be from 1 to 20.");
  const key = keyVariable && (options.apiKey?.trim() ?? variable(keyVariable));
  if (!baseURL || (keyVariable && !key)) throw new UsageError(`web_search on ${name} needs ${chosenBy(provider)}.`);
  if (key) checkKey(name, key);
  const service = { name, key, url: endpoint(`${urlVariable} (baseURL)`, baseURL, provider.path) };
  const mayReachOthers = (query: string): boolean =>
    ADDRESS.test(query.normalize("NFKC")) || (provider === SEARCH_PROVIDERS.searxng && BANG.test(query));
  return tool({
    name: "web_search",
    description: "Search the web.",
    input: leanInput(z.object({ query: z.string().trim().min(1).max(LONGEST_QUERY) }), { query: TEXT }),
    effect: "fetch",
    // Plain words reach only the service that the developer chose, so whoever tainted the thread cannot read them.
    approval: ({ query }, { tainted }) => tainted && mayReachOthers(query),
    preview: () => `The query names an address or a site, so ${name} may pass it on.`,
    retry: { times: 2, delayMs: 1_000 },
    run: async ({ query }, { signal }) => {
      const found = await provider.search(service, query, count, signal);
      const results = found.filter(({ url }) => /^https?:\/\//i.test(url)).slice(0, count);
      return results.length > 0 ? results.map(shown) : toolResult([], { hint: "Try fewer or other words." });
    },
  });
}

function providerFor(options: WebSearchOptions): SearchProvider | undefined {
  refuseUnknown(options, OPTIONS, "webSearch()");
  // A guess could send one service's key to another.
  if (!options.provider && (options.apiKey || options.baseURL)) {
    throw new UsageError("webSearch() needs `provider`, to know whose apiKey or baseURL that is.");
  }
  const named = options.provider ?? variable("GLASSLOOP_SEARCH");
  if (named === "none") return undefined;
  if (named === undefined) return Object.values(SEARCH_PROVIDERS).find((each) => variable(chosenBy(each)));
  if (Object.hasOwn(SEARCH_PROVIDERS, named)) return SEARCH_PROVIDERS[named as keyof typeof SEARCH_PROVIDERS];
  throw new UsageError(`There is no search provider "${named}". Use ${Object.keys(SEARCH_PROVIDERS).join(", ")}.`);
}

function chosenBy({ keyVariable, urlVariable }: SearchProvider): string {
  return keyVariable ?? urlVariable;
}

function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

function shown({ title, url, snippet, date }: SearchResult): SearchResult {
  const passage = (snippet ?? "").replace(/\s+/g, " ").trim();
  return {
    title: title || undefined,
    url,
    snippet: passage.length > LONGEST_SNIPPET ? `${passage.slice(0, LONGEST_SNIPPET).toWellFormed()}…` : passage,
    date: date?.replace(/^(\d{4}-\d\d-\d\d)T.*/, "$1") || undefined,
  };
}
