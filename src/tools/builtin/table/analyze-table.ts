import { z } from "zod";
import { type Tool, ToolError } from "../../../core/index.ts";
import { tool, toolResult } from "../../tool.ts";
import { countInput, encodingInput, pathInput, sheetInput } from "../files/text.ts";
import type { Workspace } from "../files/workspace.ts";
import { leanInput, TEXT } from "../lean-input.ts";

const condition = z.object({
  column: z.string(),
  op: z.enum(["=", "!=", ">", ">=", "<", "<=", "contains"]),
  value: z.union([z.string(), z.number()]),
});

const input = z.looseObject({
  path: pathInput,
  where: z.union([z.string().max(2000), z.array(condition).max(200)]).optional(),
  group_by: z.string().optional(),
  sort_by: z.string().max(500).optional(),
  offset: countInput.optional(),
  columns: z.array(z.string()).optional(),
  decimal: z.enum([".", ","]).optional(),
  header_row: countInput.optional(),
  sheet: sheetInput,
  encoding: encodingInput,
});

/** Asking for one column or statistic changes nothing, as all are given. Anything else may be a filter by another name. */
const HARMLESS = /^(col(umn)?(_name)?|field|op(eration)?|agg\w*|stat\w*|metrics?|func\w*)$/;

/** Said once the columns are known. Offered beforehand, a small model fills both with words of the task. */
const NARROWING = 'These are for all rows. For some rows, add "where": "column = value", or "group_by": "column".';

export function analyzeTable(open: () => Promise<Workspace>): Tool {
  return tool({
    name: "analyze_table",
    description:
      "Get the total, average, count, minimum or maximum of a CSV or Excel file. Use it for any question on a CSV file.",
    input: leanInput(input, { path: TEXT }),
    effect: "read",
    timeoutMs: 600_000,
    run: async ({ path, ...query }, context) => {
      const { signal } = context;
      const file = await (await open()).findFile(path, signal);
      const unknown = Object.keys(query).find((name) => !Object.hasOwn(input.shape, name) && !HARMLESS.test(name));
      if (unknown) {
        throw new ToolError(`There is no argument "${unknown}".`, {
          hint: `The arguments are: ${Object.keys(input.shape).join(", ")}.`,
        });
      }
      const [{ sourceOf }, { analyze }] = await Promise.all([import("./source.ts"), import("./analyze.ts")]);
      const { text, hint } = await analyze(await sourceOf(file, query, signal), query, context);
      const isWhole = !query.where && !query.group_by && text.includes("other columns");
      return toolResult(text, { hint: hint ?? (isWhole ? NARROWING : undefined) });
    },
  });
}
