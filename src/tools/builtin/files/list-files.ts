import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool } from "../../tool.ts";
import { leanInput, listOf, TEXT } from "../lean-input.ts";
import { PROGRAM_CHARS } from "./paging.ts";
import { countInput, flagInput, globInput, pathInput } from "./text.ts";
import type { Workspace } from "./workspace.ts";

export function listFiles(open: () => Promise<Workspace>): Tool {
  const made = tool({
    name: "list_files",
    description: "List files in a folder or glob.",
    input: leanInput(
      z.object({
        path: pathInput.optional(),
        glob: globInput,
        depth: countInput.min(1).optional(),
        offset: countInput.optional(),
        ignored: flagInput,
      }),
      { path: TEXT },
    ),
    effect: "read",
    timeoutMs: 120_000,
    run: async (request, context) => (await import("./list.ts")).list(await open(), request, context),
  });
  const outputSchema = listOf({ path: "string", isFolder: "boolean", bytes: "integer" });
  return { ...made, resultChars: PROGRAM_CHARS, outputSchema };
}
