import {
  type Chain,
  type Observed,
  observationText,
  READ_RESULT_TOOL,
  sliceText,
  type Tool,
  ToolError,
} from "../core/index.ts";
import { tool, toolResult } from "./tool.ts";

/** `pageChars` says how much of a text fits in one observation; undefined for all of it. */
export function readResult(pageChars: (text: string) => number | undefined): Tool {
  return tool({
    name: READ_RESULT_TOOL,
    description: "Read an earlier tool result that was shortened or hidden.",
    input: {
      type: "object",
      properties: { ref: { type: "integer" }, offset: { type: "integer", minimum: 0 } },
      required: ["ref"],
    },
    effect: "read",
    trusted: true,
    run: (input, { thread }) => {
      const [ref, offset] = [Number(input.ref), Number(input.offset ?? 0)];
      const observed = findObserved(thread.observations, ref);
      if (!observed) throw new ToolError(`No result has the ref ${ref}.`, { hint: "Use a ref that you were shown." });
      const whole = observationText(observed.observation);
      if (offset > whole.length) throw new ToolError(`That result has only ${whole.length} characters.`);
      const rest = sliceText(whole, offset);
      const page = sliceText(rest, 0, pageChars(rest));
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
