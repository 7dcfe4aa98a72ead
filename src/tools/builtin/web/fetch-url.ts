import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool, toolResult } from "../../tool.ts";
import { leanInput, TEXT } from "../lean-input.ts";

export interface FetchUrlOptions {
  /** Hosts ("wiki.corp", "localhost:8080"), addresses or CIDR ranges to fetch although they are not public. */
  readonly allowPrivate?: readonly string[];
  /** A longer page is cut here. The default is 2,000,000, counted after decompression. */
  readonly maxBytes?: number;
  /** For one attempt, with its redirects. The default is 30 s. */
  readonly timeoutMs?: number;
  /**
   * An HTTP proxy to go through. Addresses are still checked, but the proxy looks the name up again and may get
   * another answer, so it must keep private addresses out itself. That is why the proxy variables do not set this.
   */
  readonly proxy?: string;
  /** Gives a host's IP addresses, in place of the system's resolver. */
  readonly resolve?: (hostname: string) => Promise<readonly string[]>;
}

/** Reads a public web page as text. */
export function fetchUrl(options: FetchUrlOptions = {}): Tool {
  return tool({
    name: "fetch_url",
    description: "Read a web page.",
    input: leanInput(
      z.object({
        url: z
          .string()
          .trim()
          .max(8000)
          .refine(
            (url) => /^https?:\/\//i.test(url) && URL.canParse(url),
            "must be a whole http:// or https:// address",
          ),
      }),
      { url: TEXT },
    ),
    effect: "fetch",
    timeoutMs: options.timeoutMs,
    retry: { times: 1 },
    address: ({ url }) => url,
    run: async ({ url }, { signal }) => {
      const [{ download }, { pageText }] = await Promise.all([import("./download.ts"), import("./page-text.ts")]);
      const page = await download(new URL(url), options, signal);
      const moved = page.url.href === new URL(url).href ? "" : `Redirected to ${page.url.href}\n\n`;
      const text = await pageText(page, signal);
      const hints = [
        page.cut && `Only the first ${page.bytes.length} bytes were read.`,
        text === "" && "The page has no text. It may need JavaScript, which is not run.",
        text.includes("\ufffd") && "Some characters were unreadable: the page does not declare its real charset.",
      ].filter(Boolean);
      return hints.length > 0 ? toolResult(moved + text, { hint: hints.join(" ") }) : moved + text;
    },
  });
}
