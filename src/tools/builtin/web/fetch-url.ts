import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool, toolResult } from "../../tool.ts";
import { leanInput, TEXT } from "../lean-input.ts";
import type { FetchUrlOptions } from "./download.ts";

export type { FetchUrlOptions };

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
