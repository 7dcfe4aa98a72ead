import { z } from "zod";
import type { Tool } from "../../../core/index.ts";
import { tool, toolResult } from "../../tool.ts";
import { roundedText } from "../fraction.ts";
import { leanInput, TEXT } from "../lean-input.ts";

const ROUNDED_PLACES = 12;

/** Arithmetic on exact fractions. The result is the number alone; a hint says when it is rounded. */
export function calculator(): Tool {
  return tool({
    name: "calculator",
    description: "Evaluate arithmetic.",
    input: leanInput(z.object({ expression: z.string().max(2000) }), { expression: TEXT }),
    effect: "read",
    trusted: true,
    run: async ({ expression }) => {
      const [{ evaluate }, { readDates }] = await Promise.all([import("./evaluate.ts"), import("./dates.ts")]);
      const { arithmetic, date, remark } = readDates(expression);
      if (date) return date;
      const value = evaluate(arithmetic);
      // A fraction that ends at all does so within as many decimals as its denominator has bits.
      const inFull = roundedText(value, value.bottom.toString(2).length);
      if (value.exact && inFull.exact) return toolResult(inFull.text, { hint: remark });
      const ratio = `${value.top}/${value.bottom}`;
      const rounded = value.exact && ratio.length <= 40 ? `Rounded from ${ratio}.` : "Rounded.";
      return toolResult(roundedText(value, ROUNDED_PLACES).text, { hint: remark ? `${remark} ${rounded}` : rounded });
    },
  });
}
