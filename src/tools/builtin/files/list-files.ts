import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { counted } from "../../../core/index.ts";
import { tool, toolResult } from "../../tool.ts";
import { leanInput, TEXT } from "../lean-input.ts";
import { countInput, globInput, pathInput } from "./text.ts";
import type { Entry, Workspace } from "./workspace.ts";

const PAGE_ENTRIES = 200;

export function listFiles(open: () => Promise<Workspace>): Tool {
  return tool({
    name: "list_files",
    description: "List files in a folder or glob.",
    input: leanInput(
      z.object({
        path: pathInput.optional(),
        glob: globInput,
        depth: countInput.min(1).optional(),
        offset: countInput.optional(),
      }),
      { path: TEXT },
    ),
    effect: "read",
    run: async ({ offset = 0, ...request }, { signal }) => {
      const workspace = await open();
      const { select } = await import("./select.ts");
      const { start: folder, wanted, levels } = await select(workspace, request, signal);
      const depth = request.depth ?? levels ?? 1;
      if (!folder.isFolder) return lineFor(folder);
      const lines: string[] = [];
      const onUnreadable = (name: string): void => void lines.push(`${name} (cannot be read)`);
      let seen = 0;
      for await (const entry of workspace.walk(folder, { depth, signal, wanted, onUnreadable })) {
        if (++seen <= offset) continue;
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
