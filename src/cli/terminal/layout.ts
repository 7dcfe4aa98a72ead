import stringWidth from "string-width";

/** Chinese may break after any character, but not before its closing punctuation. Other text breaks at spaces. */
const PIECE = /(?:[!-~\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}]{1,200}|.)[\p{M}，。、；：！？）」』】》”]{0,8}/gsu;
const PLAIN = /^[ -~]*$/;

/** In columns: a Chinese character takes two. */
export function widthOf(text: string): number {
  return PLAIN.test(text) ? text.length : stringWidth(text);
}

/** One line of safe text, broken into lines of at most `columns`. */
export function wrap(line: string, columns: number): string[] {
  if (!Number.isFinite(columns)) return [line];
  const lines: string[] = [];
  let current = "";
  let used = 0;
  for (const [piece] of line.replaceAll("\t", "    ").matchAll(PIECE)) {
    for (const part of widthOf(piece) > columns ? piece : [piece]) {
      const width = widthOf(part);
      if (used + width > columns && current) {
        lines.push(current.trimEnd());
        [current, used] = ["", 0];
        if (part === " ") continue;
      }
      current += part;
      used += width;
    }
  }
  return current || lines.length === 0 ? [...lines, current] : lines;
}

/** One line of safe text, cut to `columns` with an ellipsis. */
export function clip(line: string, columns: number): string {
  let kept = "";
  let used = 0;
  for (const character of line) {
    used += widthOf(character);
    if (used > columns) return `${kept}…`;
    if (used < columns) kept += character;
  }
  return line;
}

/**
 * Rows of safe text in aligned columns. The last column gives way to keep within `columns`, and those from `figuresFrom`
 * on are aligned to the right.
 */
export function table(rows: readonly (readonly string[])[], columns = Infinity, figuresFrom = Infinity): string[] {
  const widths = (rows[0] ?? []).map((_, at) => rows.reduce((most, row) => Math.max(most, widthOf(row[at] ?? "")), 0));
  const gap = (cell: string, at: number): string => " ".repeat((widths[at] ?? 0) - widthOf(cell));
  return rows.map((given) => {
    const row = given.map((cell, at) => (at < figuresFrom ? cell : gap(cell, at) + cell));
    const lead = row.slice(0, -1).map((cell, at) => `${cell}${gap(cell, at)}  `);
    const room = Math.max(20, columns - widthOf(lead.join("")) - 1);
    return (lead.join("") + clip(row.at(-1) ?? "", room)).trimEnd();
  });
}
