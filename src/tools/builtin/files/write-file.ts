import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool } from "../../tool.ts";
import { leanInput, TEXT } from "../lean-input.ts";
import type { Change, WriteRequest } from "./change.ts";
import { encodingInput, flagInput, pathInput } from "./text.ts";
import type { Workspace } from "./workspace.ts";

export function writeFile(open: () => Promise<Workspace>): Tool {
  const plan = async (request: WriteRequest, signal: AbortSignal): Promise<Change> =>
    (await import("./change.ts")).Change.plan(await open(), request, signal);
  // No `restoreRedacted`: a model could then copy a secret that it cannot see to any file, behind a placeholder
  // that the approver cannot see through either. `replace` edits around a secret instead.
  return tool({
    name: "write_file",
    description: "Write a file. To edit one, give the old passage as replace.",
    input: leanInput(
      z.object({
        path: pathInput,
        content: z.string(),
        replace: z.string().optional(),
        encoding: encodingInput,
        verbatim: flagInput,
      }),
      { path: TEXT, content: TEXT, replace: TEXT },
    ),
    effect: "write",
    preview: async (request, { signal }) => (await plan(request, signal)).preview(),
    run: async (request, { signal }) => (await plan(request, signal)).apply(signal),
  });
}
