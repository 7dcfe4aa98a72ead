import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool, toolResult } from "../../tool.ts";
import { counted, globInput, pathInput } from "./text.ts";
import type { Entry, Workspace } from "./workspace.ts";

const PAGE_ENTRIES = 200;

export function listFiles(open: () => Promise<Workspace>): Tool {
  return tool({
    name: "list_files",
    description: "List a folder's files with their sizes, or find files by name at any depth with a glob.",
    input: z.object({
      path: pathInput.optional().describe("The default is the top folder"),
      glob: globInput,
      depth: z.number().int().min(1).optional().describe("Levels to list"),
      offset: z.number().int().min(0).optional().describe("Entries to skip"),
    }),
    effect: "read",
    run: async ({ path = ".", glob, depth = glob ? Infinity : 1, offset = 0 }, { signal }) => {
      const workspace = await open();
      const folder = await workspace.find(path, signal);
      if (!folder.isFolder) return lineFor(folder);
      const wanted = (await import("./glob.ts")).globFilter(glob, folder);
      const lines: string[] = [];
      const onUnreadable = (name: string): void => void lines.push(`${name} (cannot be read)`);
      let seen = 0;
      for await (const entry of workspace.walk(folder, { depth, signal, onUnreadable })) {
        if (!wanted(entry) || ++seen <= offset) continue;
        if (seen > offset + PAGE_ENTRIES) {
          return toolResult(lines.join("\n"), { hint: `There are more from "offset": ${offset + PAGE_ENTRIES}.` });
        }
        lines.push(lineFor(entry));
      }
      return lines.join("\n") || (seen > 0 ? `The list ends after ${seen}.` : "No files.");
    },
  });
}

function lineFor({ name, isFolder, bytes }: Entry): string {
  return isFolder ? `${name}/` : `${name} (${counted(bytes, "byte")})`;
}
