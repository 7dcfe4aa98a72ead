import { observationText, READ_RESULT_TOOL, sliceText, type ThreadState, type Tool, ToolError } from "../core/index.ts";
import { tool, toolResult } from "../tools/tool.ts";
import { findResults } from "../window/index.ts";

/** `pageChars` says how much of a text fits in one observation; undefined for all of it. */
export function readResult(pageChars: (text: string, thread: ThreadState) => number | undefined): Tool {
  return tool({
    name: READ_RESULT_TOOL,
    description: "Read a shortened or hidden result.",
    input: {
      type: "object",
      properties: { ref: { type: "integer" }, offset: { type: "integer" }, find: { type: "string" } },
    },
    effect: "read",
    trusted: true,
    run: async (input, { runtime }) => {
      const { thread } = runtime;
      if (input.ref === undefined) {
        if (!input.find) throw new ToolError("Give a ref, or some text to find.");
        return toolResult(findResults(await runtime.transcript(), String(input.find)), {
          trusted: thread.taint.length === 0,
        });
      }
      const [ref, offset] = [Number(input.ref), Number(input.offset ?? 0)];
      const observed = await runtime.observed(ref);
      if (!observed)
        throw new ToolError(`No result has the ref ${ref}.`, {
          hint: "Use a ref that you were shown, or give `find` some text that the result holds.",
        });
      const whole = observationText(observed.observation);
      if (offset < 0 || offset > whole.length) throw new ToolError(`The offset must be from 0 to ${whole.length}.`);
      const rest = sliceText(whole, offset);
      const page = sliceText(rest, 0, pageChars(rest, thread));
      const next = whole.length - rest.length + page.length;
      const hint = next < whole.length ? `Read on from offset ${next} of ${whole.length}.` : undefined;
      const attachments = offset === 0 && observed.observation.ok ? observed.observation.attachments : undefined;
      return toolResult(page, { hint, attachments, trusted: !observed.untrusted });
    },
  });
}
