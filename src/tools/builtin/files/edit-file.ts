import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool } from "../../tool.ts";
import { leanInput, listOf, TEXT } from "../lean-input.ts";
import { changing } from "./changing.ts";
import { encodingInput, flagInput, pathInput } from "./text.ts";
import type { Workspace } from "./workspace.ts";

const edit = z.strictObject({
  old: z.string().min(1, "is empty. To add text, give the passage beside it as old, and both as new"),
  new: z.string(),
  all: flagInput,
});

const input = z.object({
  path: pathInput,
  edits: z.array(edit).min(1).max(200),
  encoding: encodingInput,
  verbatim: flagInput,
});

export function editFile(open: () => Promise<Workspace>): Tool {
  return tool({
    name: "edit_file",
    description: "Replace unique passages of a file.",
    input: leanInput(input, { path: TEXT, edits: listOf({ old: "string", new: "string" }, { open: true }) }),
    ...changing<z.output<typeof input>>(open),
  });
}
