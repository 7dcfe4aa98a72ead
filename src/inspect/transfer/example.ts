import {
  type Example,
  type ExampleCall,
  observationText,
  plainTextOf,
  READ_RESULT_TOOL,
  type StepState,
  type Store,
  sliceText,
  Transcript,
  UsageError,
} from "../../core/index.ts";
import { ofType, readHistory } from "../history.ts";
import { Eraser } from "./erasing.ts";

/** A completed run as a worked example for an agent's `examples`. Its failed calls are left out, and secrets erased. */
export async function exampleOf(store: Store, runId: string): Promise<Example> {
  const { summary, earlier, own } = await readHistory(store, runId);
  const events = new Eraser().events([...earlier, ...own]);
  const { thread, steps } = new Transcript(events);
  const { run } = thread;
  if (run?.ending?.status !== "completed" || run.ending.fallback) {
    const how = run?.ending?.fallback ? "ended with the fallback output" : `is ${summary.status}`;
    throw new UsageError(`Only a run that the model completed can be an example, and ${runId} ${how}.`);
  }
  const [handoff] = ofType(own, "agent.handedOff");
  if (handoff) throw new UsageError(`An example is one agent's work, and ${runId} was handed to ${handoff.to}.`);
  const steered = ofType(events.slice(earlier.length), "message.received").flatMap(({ input }) => input);
  // Words that still wait were not what the model answered.
  const task = plainTextOf([...run.input, ...steered.filter((part) => !thread.inbox.includes(part))]);
  if (task.trim() === "") throw new UsageError(`An example's task is text, and ${runId} was given none.`);
  const { output } = run.ending;
  const answer = typeof output === "string" ? output : JSON.stringify(output);
  return { task, calls: steps.flatMap(callsOf), answer };
}

function callsOf({ calls, text }: StepState): ExampleCall[] {
  const worked = calls.flatMap(({ call, input, result }): ExampleCall[] => {
    // A `ref` means nothing outside its own thread.
    if (!result?.observation.ok || call.tool === READ_RESULT_TOOL) return [];
    const { observation, shownChars } = result;
    const shown = shownChars === undefined ? observation.data : sliceText(observationText(observation), 0, shownChars);
    return [{ tool: call.tool, input, result: shown }];
  });
  return worked.map((call, index) => (index === 0 && text.trim() ? { thought: text.trim(), ...call } : call));
}
