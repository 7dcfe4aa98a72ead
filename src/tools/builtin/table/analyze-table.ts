import { z } from "zod";
import { type Tool, ToolError } from "../../../core/index.ts";
import { tool } from "../../tool.ts";
import { encodingInput, pathInput, readText } from "../files/text.ts";
import type { Workspace } from "../files/workspace.ts";

const condition = z.object({
  column: z.string(),
  op: z.enum(["=", "!=", ">", ">=", "<", "<=", "contains"]),
  value: z.union([z.string(), z.number()]),
});

export function analyzeTable(open: () => Promise<Workspace>): Tool {
  return tool({
    name: "analyze_table",
    description:
      "Exact sum (total), mean, minimum, maximum and count of the columns of a CSV or TSV file. " +
      "With only a path, it gives them for every numeric column.",
    input: z.object({
      path: pathInput,
      columns: z.array(z.string()).optional(),
      where: z.array(condition).optional().describe("Use only rows that meet all of these"),
      group_by: z.string().optional().describe("A column's name"),
      decimal: z.enum([".", ","]).optional().describe("The decimal mark, if asked for"),
      header_row: z.number().int().min(0).optional().describe("Found by itself unless given; 0 for none"),
      encoding: encodingInput,
    }),
    effect: "read",
    timeoutMs: 600_000,
    run: async ({ path, ...query }, { signal }) => {
      const file = await (await open()).findFile(path, signal);
      if (/\.(xlsx?|ods|numbers)$/i.test(file.name)) {
        throw new ToolError(`${file.name} is a workbook, not a CSV or TSV file.`, {
          hint: "Ask the user to save the sheet as CSV.",
        });
      }
      const { analyze } = await import("./analyze.ts");
      return analyze(() => readText(file, { encoding: query.encoding, signal }), query);
    },
  });
}
