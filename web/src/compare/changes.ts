import { structuredPatch } from "diff";
import { callIn, observationText, plainTextOf } from "../core.ts";
import { stepsOf, type Trace } from "../run/trace.ts";
import { textOfValue } from "../text/values.ts";

const DIFF_MS = 100;

interface Given {
  readonly what: "task" | "model" | "instructions" | "tools" | "observation";
  readonly callId?: string;
  readonly of: (trace: Trace) => string;
}

export interface Change extends Omit<Given, "of"> {
  readonly diff: string;
}

const GIVEN: readonly Given[] = [
  { what: "task", of: ({ thread }) => plainTextOf(thread.run.input) },
  { what: "model", of: ({ thread }) => thread.config?.models.map(({ id }) => id).join("\n") ?? "" },
  { what: "instructions", of: ({ thread }) => thread.config?.instructions ?? "" },
  {
    what: "tools",
    of: ({ thread }) => thread.config?.tools.map(({ name, description }) => `${name}: ${description}`).join("\n") ?? "",
  },
];

function observationOf({ chapters }: Trace, callId: string): string {
  const calls = stepsOf(chapters).find(({ number }) => callId.startsWith(`${number}.`))?.step?.calls ?? [];
  const observation = callIn(calls, callId)?.result?.observation;
  return observation?.ok ? textOfValue(observation.data) : observation ? observationText(observation) : "";
}

function diffOf(before: string, after: string): string {
  const patch = structuredPatch("", "", `${before}\n`, `${after}\n`, "", "", { context: 2, timeout: DIFF_MS });
  const marked = (sign: string, text: string): string => (text ? `${text.replace(/^/gm, sign)}\n` : "");
  if (!patch || !before || !after) return marked("-", before) + marked("+", after);
  return patch.hunks.map(({ lines }) => lines.join("\n")).join("\n…\n");
}

/** What the two runs were given that differs, as against what they then did. */
export function changesBetween(left: Trace, right: Trace): Change[] {
  const edited = [...new Set([...left.edited, ...right.edited])].map(
    (callId): Given => ({ what: "observation", callId, of: (trace) => observationOf(trace, callId) }),
  );
  return [...GIVEN, ...edited].flatMap(({ of, ...named }) =>
    of(left) === of(right) ? [] : { ...named, diff: diffOf(of(left), of(right)) },
  );
}
