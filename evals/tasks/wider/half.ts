import type { EvalCase, ValueCheck } from "../../../src/inspect/evals/case.ts";
import { OFFICE, SHOP } from "../checks.ts";

type Kind = "sum" | "fact" | "table" | "weather" | "shop";
/** There is no `tool` where either of two could serve. */
type Draft = readonly [task: string, answer: ValueCheck, tool?: string];

/** The cases of each kind were dealt in turn, so the tuning half has the odd numbers and the held half the even. */
export function half(name: "wider-tuning" | "wider-held", kinds: Readonly<Record<Kind, readonly Draft[]>>): EvalCase[] {
  const first = name === "wider-tuning" ? 1 : 2;
  return Object.entries(kinds).flatMap(([kind, drafts]) =>
    drafts.map(([task, answer, tool], index) => ({
      id: `wider-${kind}-${first + 2 * index}`,
      task,
      tags: [name, "one call", "English", "English, one call", kind === "shop" ? "own tools" : "built-in tools", kind],
      tools: kind === "shop" ? SHOP : OFFICE,
      // An empty list would forbid every call.
      expect: tool ? { answer, calls: [{ tool }] } : { answer },
    })),
  );
}
