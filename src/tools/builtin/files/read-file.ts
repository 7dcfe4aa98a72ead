import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool } from "../../tool.ts";
import { leanInput, TEXT } from "../lean-input.ts";
import { PROGRAM_CHARS } from "./paging.ts";
import { countInput, encodingInput, flagInput, pathInput, sheetInput } from "./text.ts";
import type { Workspace } from "./workspace.ts";

export function readFile(open: () => Promise<Workspace>): Tool {
  const made = tool({
    name: "read_file",
    description: "Read a file, PDFs too, to answer a question about it or summarise it.",
    input: leanInput(
      z.object({
        path: pathInput,
        line: countInput.transform((line) => line || 1).optional(),
        limit: countInput.min(1).optional(),
        column: countInput.min(1).optional(),
        numbered: flagInput,
        page: countInput.min(1).optional(),
        sheet: sheetInput,
        encoding: encodingInput,
      }),
      { path: TEXT },
    ),
    effect: "read",
    timeoutMs: 300_000,
    run: async ({ path, ...request }, context) => {
      const { read } = await import("./read.ts");
      const { noteSeen, versionOnDisk } = await import("./seen.ts");
      const file = await (await open()).findFile(path, context.signal);
      // Taken first, so that a change during the read counts as unseen.
      const version = await versionOnDisk(file);
      const result = await read(file, request, context);
      noteSeen(context, file, version);
      return result;
    },
  });
  return { ...made, resultChars: PROGRAM_CHARS, outputSchema: { type: "string" } };
}
