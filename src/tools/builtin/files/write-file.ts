import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool } from "../../tool.ts";
import { leanInput, TEXT } from "../lean-input.ts";
import type { Change } from "./change.ts";
import type { WriteRequest } from "./rewrite.ts";
import { encodingInput, flagInput, pathInput } from "./text.ts";
import type { Workspace } from "./workspace.ts";

export function writeFile(open: () => Promise<Workspace>): Tool {
  const plan = async (request: WriteRequest, signal: AbortSignal): Promise<Change> =>
    (await import("./change.ts")).Change.plan(await open(), request, signal);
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
    // Only into a file that has the value already, or a model could copy a secret that it cannot see to any file.
    restoreRedacted: async (value, input) => (await import("./change.ts")).alreadyHolds(await open(), input, value),
    async paths({ path }) {
      const workspace = await open();
      return [workspace.nameOf((await workspace.locate(path, "write")).real)];
    },
    preview: async (request, { signal }) => (await plan(request, signal)).preview(),
    run: async (request, { signal }) => (await plan(request, signal)).apply(signal),
  });
}
