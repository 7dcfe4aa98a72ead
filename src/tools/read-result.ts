import {
  type Chain,
  type Observed,
  observationText,
  READ_RESULT_TOOL,
  sliceText,
  type ThreadState,
  type Tool,
  ToolError,
} from "../core/index.ts";
import { tool, toolResult } from "./tool.ts";

export interface Pager {
  /** How much of a text fits in one observation; undefined for all of it. */
  pageChars(text: string, callsInStep: number, thread: ThreadState): number | undefined;
  /** The refs of the results that hold some text. */
  find(thread: ThreadState, text: string): readonly unknown[];
}

export function readResult({ pageChars, find }: Pager): Tool {
  return tool({
    name: READ_RESULT_TOOL,
    description: "Read a shortened or hidden result.",
    input: {
      type: "object",
      properties: { ref: { type: "integer" }, offset: { type: "integer" }, find: { type: "string" } },
    },
    effect: "read",
    trusted: true,
    run: (input, { thread }) => {
      if (input.ref === undefined) {
        if (!input.find) throw new ToolError("Give a ref, or some text to find.");
        return toolResult(find(thread, String(input.find)), { trusted: thread.taint.length === 0 });
      }
      const [ref, offset] = [Number(input.ref), Number(input.offset ?? 0)];
      const observed = findObserved(thread.observations, ref);
      if (!observed)
        throw new ToolError(`No result has the ref ${ref}.`, {
          hint: "Use a ref that you were shown, or give `find` some text that the result holds.",
        });
      const whole = observationText(observed.observation);
      if (offset < 0 || offset > whole.length) throw new ToolError(`The offset must be from 0 to ${whole.length}.`);
      const rest = sliceText(whole, offset);
      const page = sliceText(rest, 0, pageChars(rest, thread.run?.steps?.last.calls.length ?? 1, thread));
      const next = whole.length - rest.length + page.length;
      const hint = next < whole.length ? `Read on from offset ${next} of ${whole.length}.` : undefined;
      return toolResult(page, { hint, trusted: !observed.untrusted });
    },
  });
}

function findObserved(observations: Chain<Observed>, seq: number): Observed | undefined {
  let link = observations;
  while (link && link.last.seq > seq) link = link.rest;
  return link?.last.seq === seq ? link.last : undefined;
}
