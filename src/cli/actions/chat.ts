import { createInterface } from "node:readline";
import { newId } from "../../runtime/input.ts";
import { driveRun } from "../drive.ts";
import { EXIT } from "../exit.ts";
import { loadAgent } from "../load-agent.ts";
import { reportError } from "../process.ts";
import { chatCommand } from "../resume-command.ts";
import { wasTerminated } from "../signals.ts";
import { note, paint } from "../terminal/output.ts";
import { canPrompt, prompt } from "../terminal/prompt.ts";
import { dotted, safeLine } from "../terminal/text.ts";
import { type RunFlags, startOptions } from "./run.ts";

/** Gives the turn's exit status. */
type Turn = (input: string, threadId: string) => Promise<number>;

const HELP = ["Ctrl-C cancels a turn. /new starts afresh. Ctrl-D or /exit leaves.", "A line that ends in \\ goes on."];

export async function chat(flags: RunFlags): Promise<number> {
  const loaded = await loadAgent(flags, { allowFallback: true, threadId: flags.thread });
  try {
    const { agent } = loaded;
    const start = startOptions(flags, loaded);
    const turn: Turn = async (input, threadId) =>
      (await driveRun(agent, { ...start, input, threadId }, { ...flags, justTyped: canPrompt() })).exitStatus;
    if (!canPrompt()) return await chatByLines(turn, flags.thread ?? newId());
    note(paint("bold", safeLine(dotted(agent.name, agent.models[0]?.id))));
    note(HELP.map(dim));
    const threadId = await chatInPerson(turn, flags.thread ?? newId());
    if ((await agent.store.listRuns({ threadId, limit: 1 })).length > 0) {
      note([dim("To carry on this conversation:"), `  ${chatCommand(threadId, flags)}`]);
    }
    return wasTerminated() ? EXIT.cancelled : EXIT.completed;
  } finally {
    await loaded.close();
  }
}

/** Stops at a turn that does not complete, because the next line would cancel it. */
async function chatByLines(turn: Turn, threadId: string): Promise<number> {
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })) {
    const status = line.trim() ? await turn(line.trim(), threadId) : EXIT.completed;
    if (status !== EXIT.completed) return status;
  }
  return EXIT.completed;
}

/** Gives the thread that the conversation ended in. */
async function chatInPerson(turn: Turn, firstThreadId: string): Promise<string> {
  const history: string[] = [];
  let threadId = firstThreadId;
  for (let interrupted = false; ; ) {
    note([""]);
    const message = await readMessage(history);
    if (message === "/exit" || message === "/quit" || (message === undefined && interrupted)) return threadId;
    interrupted = message === undefined;
    if (message === undefined) note(dim("Ctrl-C again, or Ctrl-D, leaves."));
    else if (message === "/help") note(HELP.map(dim));
    else if (message === "/new") {
      threadId = newId();
      note(dim("This is a new conversation."));
    } else if (message) await turn(message, threadId).catch(reportError);
    if (wasTerminated()) return threadId;
  }
}

/** Undefined for Ctrl-C. */
async function readMessage(history: string[]): Promise<string | undefined> {
  const lines: string[] = [];
  for (;;) {
    const line = await prompt(paint("cyan", lines.length === 0 ? "you › " : "    … "), { history });
    if (typeof line !== "string") return line.left === "end" ? "/exit" : undefined;
    if (!line.endsWith("\\")) return [...lines, line].join("\n").trim();
    lines.push(line.slice(0, -1));
  }
}

function dim(text: string): string {
  return paint("dim", text);
}
