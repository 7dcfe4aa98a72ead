import { convert, type SelectorDefinition } from "html-to-text";
import { ToolError } from "../../../core/index.ts";
import { decoderFor } from "../files/text.ts";
import { withinTime } from "../within-time.ts";
import type { Download } from "./download.ts";

const CHARSET_PARAMETER = /charset\s*=\s*["']?([\w:.-]+)/i;
const CHARSET_IN_MARKUP = /<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w:.-]+)/i;
const UNSEEN = ["script", "style", "template", "svg", "img", "iframe", "select", "[hidden]"];

/** A page as text to read, in the charset that it declares. */
export function pageText({ url, contentType, bytes, cut }: Download): string {
  const declared =
    CHARSET_PARAMETER.exec(contentType) ??
    (/html|xml/i.test(contentType) ? CHARSET_IN_MARKUP.exec(bytes.toString("latin1", 0, 4096)) : null);
  // As a stream, so that a character cut by the size limit is left out.
  const text = decoderFor(declared?.[1]).decode(bytes, { stream: cut });
  if (text.includes("\0")) throw new ToolError("The address holds binary data, not text.");
  if (!/html/i.test(contentType)) return text;
  return withinTime(5000, "The page's markup is too tangled to read.", () => readable(text, url));
}

function readable(html: string, page: URL): string {
  // Whole addresses, because a link that stood verbatim in a result can be followed without approval.
  const pathRewrite = (href: string): string => (URL.canParse(href, page.href) ? new URL(href, page).href : "");
  const selectors: SelectorDefinition[] = [
    ...UNSEEN.map((selector) => ({ selector, format: "skip" })),
    ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
    { selector: "a", options: { pathRewrite, hideLinkHrefIfSameAsText: true, linkBrackets: ["<", ">"] } },
    ...['a[href^="#"]', 'a[href^="javascript:" i]', 'a[href^="data:" i]'].map((selector) => ({
      selector,
      format: "inline",
    })),
    ...["title", "tr", "dt", "dd"].map((selector) => ({
      selector,
      format: "block",
      options: { leadingLineBreaks: 1, trailingLineBreaks: 1 },
    })),
    ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { prefix: "", suffix: " | " } })),
  ];
  const text = convert(html, {
    wordwrap: false,
    selectors,
    baseElements: { selectors: [] },
    limits: { maxDepth: 300 },
  });
  return text
    .replaceAll(" | \n", " |\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}
