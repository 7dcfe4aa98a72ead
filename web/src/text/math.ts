import type { MarkdownIt } from "markdown-it";
import { shallowRef } from "vue";

// Dollars are maths only when they hug it and no word follows, which leaves "$5 to $10" and "$HOME/$USER" alone.
// Without an operator, "\[1\]" is a pair of escaped brackets.
const INLINE =
  /\$\$([^$]{1,2000})\$\$|\\\[(?=[^\]]{0,2000}[\\^_=+][^\]])(.{1,2000}?)\\\]|\\\((.{1,2000}?)\\\)|(?<![\w$])\$(?=\S)([^$\n`]{1,500})(?<=[^\s\\])\$(?![\w$])/sy;
const CLOSERS: Readonly<Record<string, string>> = { $$: "$$", "\\[": "\\]" };
const MOST_LINES = 100;

/** Finds LaTeX, and leaves it as `<code class="math">` for `typeset`. */
export function math(markdown: MarkdownIt): void {
  markdown.inline.ruler.before("escape", "math", (state, silent): boolean => {
    INLINE.lastIndex = state.pos;
    const [whole, dollars, brackets, parentheses, dollar] = INLINE.exec(state.src) ?? [];
    if (!whole || state.pos + whole.length > state.posMax) return false;
    if (!silent) {
      const token = state.push("code_inline", "code", 0);
      token.content = dollars ?? brackets ?? parentheses ?? dollar ?? "";
      token.attrSet("class", (dollars ?? brackets) ? "math display" : "math");
    }
    state.pos += whole.length;
    return true;
  });

  // Before the rules that would read a formula's lines "=" and "- x" as a heading and a list.
  const block: Parameters<typeof markdown.block.ruler.before>[2] = (state, first, end, silent): boolean => {
    const lineAt = (line: number): string => state.getLines(line, line + 1, state.blkIndent, false).trim();
    const closer = Object.hasOwn(CLOSERS, lineAt(first)) && CLOSERS[lineAt(first)];
    for (let last = first + 1; closer && last < Math.min(end, first + MOST_LINES); last++) {
      if (lineAt(last) !== closer) continue;
      if (silent) return true;
      const token = state.push("code_inline", "code", 0);
      token.content = state.getLines(first + 1, last, state.blkIndent, false);
      token.attrSet("class", "math display");
      state.line = last + 1;
      return true;
    }
    return false;
  };
  markdown.block.ruler.before("fence", "math", block, { alt: ["paragraph", "list", "blockquote"] });
}

/** Unset until an answer holds a formula, because it is as large as the rest of the page. */
export const typesetter = shallowRef<typeof import("./typesetter.ts")>();

/** A formula stays as its source until the typesetter has loaded, and for good if it cannot load. */
export function typeset(root: ParentNode): void {
  const formulas = root.querySelectorAll("code.math");
  if (typesetter.value) for (const formula of formulas) typesetter.value.replaceWithMathml(formula);
  else if (formulas.length > 0) {
    import("./typesetter.ts").then(
      (loaded) => {
        typesetter.value = loaded;
      },
      () => {},
    );
  }
}
