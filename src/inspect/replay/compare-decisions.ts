import { decide, type Effect, findCall, type RunningThread } from "../../core/index.ts";
import { type Mismatch, mismatch } from "./difference.ts";

const RUN = "run";
const RUNS = "it runs";
const ASKS = "it asks for approval";

/** Whether `decide` asks for something else today than it did in the recorded state. */
export function compareDecisions(recorded: RunningThread, today: RunningThread): Mismatch[] {
  const [then, now] = [new Map(decide(recorded).map(entryOf)), new Map(decide(today).map(entryOf))];
  const subjects = [...new Set([...then.keys(), ...now.keys()])];
  for (const subject of subjects.sort((left, right) => Number(left === RUN) - Number(right === RUN))) {
    // A call with no effect is running, or waits its turn to.
    const absent = subject === RUN ? "it goes on with its calls" : RUNS;
    const [before, after] = [then.get(subject) ?? absent, now.get(subject) ?? absent];
    if (before === after) continue;
    if (subject === RUN) return mismatch("ending", "the run would not go on or end as it did.", before, after);
    // The whole step is held up, which the run's own entry says.
    if (then.has(RUN) !== now.has(RUN) && then.has(subject) !== now.has(subject)) continue;
    const call = `call ${subject} to ${findCall(recorded.run, subject)?.tool}`;
    if (before === ASKS && after === RUNS) return mismatch("approval", `${call} no longer asks first.`, before, after);
    if (after === ASKS && before === RUNS) return mismatch("approval", `${call} now asks first.`, before, after);
    return mismatch("call", `${call} would fare otherwise.`, before, after);
  }
  return [];
}

/** What an effect is about, and what it does to that. */
function entryOf(effect: Effect): [subject: string, fate: string] {
  switch (effect.type) {
    case "askModel":
    case "compact":
    case "repairReply":
      return [RUN, "it asks the model"];
    case "handOff":
      return [RUN, `it passes to ${effect.to}`];
    case "wait":
      return ["timer", "it waits"];
    case "prepareStep":
      return [RUN, `it takes step ${effect.step}${effect.last ? ", as the last that its limit allows" : ""}`];
    case "checkOutput":
      return [RUN, "its answer is checked against the output schema"];
    case "finish": {
      const { status, reason, output } = effect.ending;
      const answer = output === undefined ? "" : ` with ${JSON.stringify(output)}`;
      return [RUN, `it ends as ${status}${answer}${reason ? `. ${reason.message}` : ""}`];
    }
    case "checkCall":
      return [effect.call.call.id, "it goes on to be checked"];
    case "askApproval":
      return [effect.call.call.id, ASKS];
    case "runCall":
      return [effect.call.call.id, effect.dryRun ? "it is only previewed" : RUNS];
    case "abortCall":
      return [effect.call.call.id, `it is stopped, because ${effect.why}`];
    case "record": {
      const { event } = effect;
      if (event.type !== "tool.finished") return ["callId" in event ? event.callId : RUN, `it leads to ${event.type}`];
      return [event.callId, event.observation.ok ? "a person settles it" : `it fails. ${event.observation.error}`];
    }
  }
}
