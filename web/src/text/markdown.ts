import DOMPurify from "dompurify";
import MarkdownIt from "markdown-it";
import { math, typeset } from "./math.ts";

const markdown = new MarkdownIt({ html: false, breaks: true, linkify: true }).use(math);
const { escapeHtml } = markdown.utils;

const CJK = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3001-\u303f\uff01-\uff65]/u;

/** The characters on either side of one star, or of two, in "12*3", "3*单价" and "x**2". */
const PRODUCT = /^(?:[\w)][\w(]|\d\p{L}|\p{L}\d)$/u;
const POWER = /^[\w)][\d(]$/;

// CommonMark finds the edges of emphasis by spaces, so it leaves the stars in "**注意：**明天".
markdown.inline.State = class extends markdown.inline.State {
  override scanDelims(start: number, canSplitWord: boolean): { can_open: boolean; can_close: boolean; length: number } {
    const scanned = super.scanDelims(start, canSplitWord);
    const around = (this.src[start - 1] ?? " ") + (this.src[start + scanned.length] ?? " ");
    if (canSplitWord && (scanned.length === 1 ? PRODUCT : POWER).test(around)) {
      return { ...scanned, can_open: false, can_close: false };
    }
    const joinsCjk = canSplitWord && CJK.test(around) && !/\s/.test(around);
    return joinsCjk ? { ...scanned, can_open: true, can_close: true } : scanned;
  }
};

// Only an address with its scheme is a link, or "main.py" would be one. Chinese puts no space after an address.
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
const matchAtStart = markdown.linkify.matchAtStart.bind(markdown.linkify);
markdown.linkify.matchAtStart = (text: string): ReturnType<typeof matchAtStart> =>
  matchAtStart(/^[^\s\u2018-\u201d\u3001-\u303f\uff01-\uff65]*/.exec(text)?.[0] ?? "");

// A relative link could point at this server's own routes.
markdown.validateLink = (url: string): boolean => /^(?:https?:\/\/|mailto:)/i.test(url);

// Loading an image would hand its address, and whatever a model put in it, to a stranger.
markdown.renderer.rules.image = (tokens, index): string => {
  const address = escapeHtml(String(tokens[index]?.attrGet("src") ?? ""));
  const label = escapeHtml(tokens[index]?.content ?? "") || address;
  return `<a class="image" href="${address}" title="${address}" target="_blank" rel="noopener noreferrer">${label}</a>`;
};

markdown.core.ruler.push("attributes", ({ tokens }): void => {
  for (const token of tokens.flatMap((block) => [block, ...(block.children ?? [])])) {
    // The page's content security policy forbids the inline style by which a column is aligned.
    const style = token.attrGet("style");
    if (style) token.attrs = [["align", String(style).replace("text-align:", "")]];
    if (token.type !== "link_open") continue;
    token.attrSet("title", token.attrGet("href") ?? "");
    token.attrSet("target", "_blank");
    token.attrSet("rel", "noopener noreferrer");
  }
});

const ALLOWED_TAGS =
  "p br hr h1 h2 h3 h4 h5 h6 blockquote ul ol li pre code em strong s a table thead tbody tr th td".split(" ");
const ALLOWED_ATTR = ["href", "title", "target", "rel", "class", "align", "start"];

export function renderMarkdown(text: string): Node {
  const fragment =
    DOMPurify.sanitize(markdown.render(text), { ALLOWED_TAGS, ALLOWED_ATTR, RETURN_DOM_FRAGMENT: true }) ??
    new DocumentFragment();
  typeset(fragment);
  return fragment;
}
