/** A stretch of a document, and the headings above it, outermost first. */
export interface Section {
  readonly headings: readonly string[];
  readonly body: string;
}

/** A heading is repeated in every chunk under it, so a very long one counts as text. */
const HEADING = /^(#{1,6})[ \t]+(\S.{0,199})$/u;
const FENCE = /^ {0,3}(`{3,}|~{3,})/u;

/** Splits Markdown at its `#` headings. A heading with nothing under it is a section's body, so no text is lost. */
export function sectionsOf(markdown: string): Section[] {
  const sections: Section[] = [];
  let path: { level: number; title: string }[] = [];
  let lines: string[] = [];
  let fence: string | undefined;
  const close = (nextLevel: number): void => {
    const headings = path.map(({ title }) => title);
    const body = lines.join("\n").trim();
    if (body) sections.push({ headings, body });
    else if (nextLevel <= (path.at(-1)?.level ?? -1)) sections.push({ body: headings.pop() ?? "", headings });
    lines = [];
  };
  for (const line of markdown.split("\n")) {
    const [, marks, title] = (fence ? undefined : HEADING.exec(line)) ?? [];
    if (marks && title) {
      close(marks.length);
      path = [...path.filter(({ level }) => level < marks.length), { level: marks.length, title }];
      continue;
    }
    const fenceMarks = FENCE.exec(line)?.[1];
    if (!fence) fence = fenceMarks;
    else if (fenceMarks?.startsWith(fence)) fence = undefined;
    lines.push(line);
  }
  close(0);
  return sections;
}
