import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool } from "../../tool.ts";
import { PROGRAM_CHARS } from "../files/paging.ts";
import { countInput, encodingInput, pathInput, sheetInput } from "../files/text.ts";
import type { Workspace } from "../files/workspace.ts";
import { leanInput, TEXT } from "../lean-input.ts";

const input = z.object({
  path: pathInput,
  sheet: sheetInput,
  header_row: countInput.optional(),
  total_rows: z.array(countInput).optional(),
  encoding: encodingInput,
});

/** For programs only: a model would be given more than its window holds. */
export function readTable(open: () => Promise<Workspace>): Tool {
  const made = tool({
    name: "read_table",
    description: "Every row of a CSV or Excel file, by heading.",
    input: leanInput(input, { path: TEXT }),
    effect: "read",
    timeoutMs: 600_000,
    run: async ({ path, ...request }, { signal, findHidden }) => {
      const file = await (await open()).findFile(path, signal);
      const [{ sourceOf }, { recordsOf }] = await Promise.all([import("./source.ts"), import("./records.ts")]);
      return recordsOf(await sourceOf(file, request, signal), request, findHidden);
    },
  });
  const outputSchema = { type: "array", items: { type: "object", additionalProperties: TEXT } };
  return { ...made, resultChars: PROGRAM_CHARS, outputSchema };
}
