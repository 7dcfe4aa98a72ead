// What the user has said about the task since giving it. Dropping or hiding that would leave the task as it first stood.
import { hasOwnWords, type Message, READ_SKILL_TOOL, type RunningThread, specOf } from "../core/index.ts";
import { type Count, countMessage } from "./count.ts";

/** The `seq` of this run's steering and answers, newest first, and then of its skills, as far as they fit in `tokens`. */
export function standingIn(
  thread: RunningThread,
  history: readonly Message[],
  tokens: number,
  count: Count,
): number[] | undefined {
  const own = history
    .filter((each) => each.seq > thread.run.taskSeq && !(each.role === "tool" && each.masked))
    .reverse();
  const said = own.filter((each) => (each.role === "user" ? hasOwnWords(each) : isAnswer(thread, each)));
  const skills = own.filter((each) => each.role === "tool" && each.ok && each.call.tool === READ_SKILL_TOOL);
  const kept: number[] = [];
  let left = tokens;
  for (const messages of [said, skills]) {
    for (const message of messages) {
      const size = countMessage(message, count);
      // An earlier one must not stay without what may have corrected it.
      if (size > left) break;
      left -= size;
      kept.push(message.seq);
    }
  }
  return kept.length > 0 ? kept : undefined;
}

export function isAnswer(thread: RunningThread, message: Message): boolean {
  return message.role === "tool" && message.ok && specOf(thread, message.call.tool)?.kind === "question";
}
