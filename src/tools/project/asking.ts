import { dirname } from "node:path";
import { findCall, type Tool, ToolError } from "../../core/index.ts";
import type { Workspace } from "../builtin/files/workspace.ts";
import { instructionPaths, isWithin, projectFolders } from "./places.ts";

/** Some file systems ignore case, and Windows ignores trailing dots, spaces and ":stream". */
const INSTRUCTIONS = /(?:^|[\\/])(?:agents\.md|\.agents)[. ]*(?:$|[\\/:])/i;

/** A file tool that changes AGENTS.md or a skill only when a person has seen that very call. */
export function askingForInstructions(tool: Tool, open: () => Promise<Workspace>): Tool {
  const mustAsk = async (input: unknown): Promise<boolean> => {
    const workspace = await open();
    // The tool itself says what is wrong with a path that it may not use.
    const place = await workspace.locate((input as { path: string }).path, "write").catch(() => undefined);
    if (!place) return false;
    if (INSTRUCTIONS.test(place.name) || INSTRUCTIONS.test(workspace.nameOf(place.real))) return true;
    const { real: root } = await workspace.locate(".", "read");
    const folders = new Set(await projectFolders(root));
    for (let at = dirname(place.real); at !== root && isWithin(root, at); at = dirname(at)) folders.add(at);
    return (await instructionPaths([...folders])).some((path) => isWithin(path, place.real));
  };
  return {
    ...tool,
    mustAsk,
    async run(input, context) {
      // A call that needed no approval was checked before the writes ahead of it, and one of those may have made a link.
      const verdict = context.runtime && findCall(context.runtime.thread.run, context.callId)?.verdict;
      if (verdict?.ok && !verdict.mustAsk && (await mustAsk(input))) {
        throw new ToolError("That path now leads to the project's instructions, so nothing was written.", {
          hint: "Call it again, and a person will be asked.",
        });
      }
      return tool.run?.(input, context);
    },
  };
}
