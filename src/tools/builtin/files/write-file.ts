import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool } from "../../tool.ts";
import type { Change, WriteRequest } from "./change.ts";
import { encodingInput, pathInput } from "./text.ts";
import type { Workspace } from "./workspace.ts";

export function writeFile(open: () => Promise<Workspace>): Tool {
  const plan = async (request: WriteRequest, signal: AbortSignal): Promise<Change> =>
    (await import("./change.ts")).Change.plan(await open(), request, signal);
  // No `restoreRedacted`: a model could then copy a secret that it cannot see to any file, behind a placeholder
  // that the approver cannot see through either. `replace` edits around a secret instead.
  return tool({
    name: "write_file",
    description:
      "Write a text file, or change one passage of it by passing replace. " +
      "In a file that shows [REDACTED_…] values, change only passages without them.",
    input: z.object({
      path: pathInput,
      content: z.string().describe("The whole file, or with replace, the new passage"),
      replace: z.string().optional().describe("The exact passage to replace; it must occur once"),
      encoding: encodingInput,
    }),
    effect: "write",
    preview: async (request, { signal }) => (await plan(request, signal)).diff(),
    run: async (request, { signal }) => (await plan(request, signal)).apply(signal),
  });
}
