import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool, toolResult } from "../../tool.ts";
import { encodingInput, globInput, pathInput } from "./text.ts";
import type { Workspace } from "./workspace.ts";

export function searchFiles(open: () => Promise<Workspace>): Tool {
  return tool({
    name: "search_files",
    description:
      "Count and show the lines that match a regular expression, in files of any size. " +
      "To see which values of a field are commonest, capture it and pass group_by.",
    input: z.object({
      pattern: z.string().min(1).max(2000),
      path: pathInput.optional().describe("A file or folder; the default is the top folder"),
      glob: globInput,
      ignore_case: z.boolean().optional(),
      group_by: z.union([z.string(), z.number()]).optional().describe("A capture group's name or number"),
      limit: z.number().int().min(0).max(200).optional().describe("Lines to show; 0 only counts"),
      offset: z.number().int().min(0).optional().describe("Matching lines to skip"),
      encoding: encodingInput,
    }),
    effect: "read",
    timeoutMs: 600_000,
    run: async (request, { signal }) => {
      const { search } = await import("./search.ts");
      const { text, nextOffset } = await search(await open(), request, signal);
      return nextOffset ? toolResult(text, { hint: `More lines start at "offset": ${nextOffset}.` }) : text;
    },
  });
}
