import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool } from "../../tool.ts";
import { leanInput, listOf, TEXT } from "../lean-input.ts";
import { PROGRAM_CHARS } from "./paging.ts";
import { countInput, encodingInput, flagInput, globInput, pathInput } from "./text.ts";
import type { Workspace } from "./workspace.ts";

export function searchFiles(open: () => Promise<Workspace>): Tool {
  const made = tool({
    name: "search_files",
    description: "Find and count lines matching a regex.",
    input: leanInput(
      z.object({
        pattern: z.string().min(1).max(2000),
        path: pathInput.optional(),
        glob: globInput,
        ignore_case: flagInput,
        group_by: z.union([z.string(), z.number()]).optional(),
        limit: countInput.max(200).optional(),
        offset: countInput.optional(),
        encoding: encodingInput,
        ignored: flagInput,
      }),
      { pattern: TEXT, path: TEXT },
    ),
    effect: "read",
    timeoutMs: 600_000,
    run: async (request, context) => (await import("./search.ts")).search(await open(), request, context),
  });
  return {
    ...made,
    resultChars: PROGRAM_CHARS,
    outputSchema: listOf({ path: "string", line: "integer", text: "string" }),
  };
}
