import { counted, type ToolContext, ToolError } from "../../../core/index.ts";
import { toolResult, type WrappedResult } from "../../tool.ts";
import { IGNORED, Notes } from "./findings.ts";
import { howManyFit, refusePaging } from "./paging.ts";
import { select } from "./select.ts";
import type { Entry, Workspace } from "./workspace.ts";

export interface ListRequest {
  readonly path?: string;
  readonly glob?: string;
  readonly depth?: number;
  readonly offset?: number;
  readonly ignored?: boolean;
}

const PAGE_ENTRIES = 200;
const PROGRAM_ENTRIES = 500_000;

/** For the model, a page of lines. For a program, every entry. */
export async function list(workspace: Workspace, request: ListRequest, context: ToolContext): Promise<WrappedResult> {
  const { signal } = context;
  const isChild = context.runtime?.isChild;
  if (isChild) refusePaging({ offset: request.offset || undefined });
  const { offset = 0, ignored } = request;
  const { start, wanted, levels } = await select(workspace, request, signal);
  const notes = new Notes();
  const found = start.isFolder
    ? workspace.walk(start, {
        ...{ depth: request.depth ?? levels ?? 1, signal, wanted, skip: ignored ? "nothing" : "ignored" },
        onSkipped: (name) => notes.add(IGNORED, name),
        onUnreadable: (name) => notes.add("skipped as unreadable", name),
      })
    : [start];
  const most = isChild ? PROGRAM_ENTRIES : PAGE_ENTRIES;
  const entries: Entry[] = [];
  let seen = 0;
  for await (const entry of found) {
    if (++seen > offset && entries.push(entry) > most) break;
  }
  if (isChild) {
    if (entries.length > most) throw new ToolError(`There are over ${counted(most, "file")}. Narrow the path or glob.`);
    const data = entries.map(({ name, isFolder, bytes }) => ({ path: name, isFolder, bytes: isFolder ? 0 : bytes }));
    return toolResult(data, { hint: notes.hint() });
  }
  const none = seen > 0 ? `The list ends after ${seen}.` : "No files.";
  const page = (count: number): string =>
    [entries.slice(0, count).map(lineFor).join("\n") || none, ...notes.lines()].join("\n");
  const shown = await howManyFit(Math.min(entries.length, most), page, context);
  return toolResult(page(shown), {
    hint: shown < entries.length ? `There are more from "offset": ${offset + shown}.` : undefined,
  });
}

function lineFor({ name, isFolder, bytes }: Entry): string {
  return isFolder ? `${name}/` : `${name} (${counted(bytes, "byte")})`;
}
