import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool } from "../../tool.ts";
import { leanInput, TEXT } from "../lean-input.ts";
import { changing } from "./changing.ts";
import { encodingInput, flagInput, pathInput } from "./text.ts";
import type { Workspace } from "./workspace.ts";

const input = z.object({
  path: pathInput,
  content: z.string(),
  replace: z.string().optional(),
  encoding: encodingInput,
  verbatim: flagInput,
});

export function writeFile(open: () => Promise<Workspace>): Tool {
  return tool({
    name: "write_file",
    description: "Write a whole file.",
    input: leanInput(input, { path: TEXT, content: TEXT }),
    ...changing<z.output<typeof input>>(open),
  });
}
