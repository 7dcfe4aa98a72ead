// What the user has said about the task since giving it. Dropping or hiding that would leave the task as it first stood.
import { asKept, type Message, READ_SKILL_TOOL, type RunningThread, specOf } from "../core/index.ts";
import { type Count, countMessage } from "./count.ts";

/** This run's steering and answers, newest first, and then its skills, as they would be kept and as far as they fit. */
export function standingIn(
  thread: RunningThread,
  history: readonly Message[],
  tokens: number,
  count: Count,
): Message[] {
  const kept = history
    .filter((each) => each.seq > thread.run.taskSeq && (each.role === "user" || isDirection(thread, each)))
    .flatMap((each) => asKept(each) ?? [])
    .reverse();
  const isSkill = ({ parts: [first] }: Message): boolean => first?.source === READ_SKILL_TOOL;
  const standing: Message[] = [];
  let left = tokens;
  for (const messages of [kept.filter((each) => !isSkill(each)), kept.filter(isSkill)]) {
    for (const message of messages) {
      const size = countMessage(message, count);
      // An earlier one must not stay without what may have corrected it.
      if (size > left) break;
      left -= size;
      standing.push(message);
    }
  }
  return standing;
}

function isDirection(thread: RunningThread, message: Message): boolean {
  return isAnswer(thread, message) || (message.role === "tool" && message.ok && message.call.tool === READ_SKILL_TOOL);
}

export function isAnswer(thread: RunningThread, message: Message): boolean {
  return message.role === "tool" && message.ok && specOf(thread, message.call.tool)?.kind === "question";
}
