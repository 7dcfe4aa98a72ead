import { createInterface } from "node:readline";
import type { RunSummary } from "../../core/index.ts";
import { newId } from "../../runtime/input.ts";
import { Conversation } from "../conversation.ts";
import { EXIT } from "../exit.ts";
import { withLastThread } from "../last-thread.ts";
import { loadAgent } from "../load-agent.ts";
import { reportError } from "../process.ts";
import { chatCommand } from "../resume-command.ts";
import { wasTerminated } from "../signals.ts";
import { note, paint } from "../terminal/output.ts";
import { canPrompt, type PromptOptions, prompt } from "../terminal/prompt.ts";
import { deadline, dotted, safeLine } from "../terminal/text.ts";
import { Typing } from "../terminal/typing.ts";
import { type RunFlags, startOptions } from "./run.ts";

const HELP = [
  "Typing during a turn steers it, and Ctrl-C cancels it. A line that ends in \\ goes on.",
  "/resume takes up what waits, and /cancel ends it. /new starts afresh. Ctrl-D or /exit leaves.",
];

export async function chat(given: RunFlags): Promise<number> {
  const flags = await withLastThread(given);
  const loaded = await loadAgent(flags, { allowFallback: true, threadId: flags.thread, project: true });
  try {
    const { agent } = loaded;
    const typing = canPrompt() ? new Typing() : undefined;
    const conversation = new Conversation(agent, startOptions(flags, loaded), {
      ...flags,
      typing,
      justTyped: canPrompt(),
    });
    if (!typing) return await chatByLines(conversation);
    note(paint("bold", safeLine(dotted(agent.name, agent.models[0]?.id))));
    note(HELP.map(dim));
    await chatInPerson(conversation, typing);
    if (await conversation.latest()) {
      note([dim("To carry on this conversation:"), `  ${chatCommand(conversation.threadId, flags)}`]);
    }
    return wasTerminated() ? EXIT.cancelled : EXIT.completed;
  } finally {
    await loaded.close();
  }
}

/** Stops at a turn that does not complete, because the later lines were written without seeing that. */
async function chatByLines(conversation: Conversation): Promise<number> {
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })) {
    const status = line.trim() ? await conversation.say(line.trim()) : EXIT.completed;
    if (status === EXIT.completed) continue;
    note(["", dim("The chat ends here, and any later lines were not sent.")]);
    return status;
  }
  return EXIT.completed;
}

async function chatInPerson(conversation: Conversation, typing: Typing): Promise<void> {
  const history: string[] = [];
  /** A run that could not be woken is not tried again and again. */
  let woken: number | undefined;
  for (let interrupted = false; !wasTerminated(); ) {
    note([""]);
    const latest = await conversation.latest();
    if (latest?.status === "waiting") note(dim(safeLine(`Still waiting: ${waitOf(latest)}`)));
    const until = latest?.wakeAt === woken ? undefined : latest?.wakeAt;
    const message = await readMessage({ history, until, initial: typing.take() });
    if (message === "/exit" || message === "/quit" || (message === undefined && interrupted)) return;
    interrupted = message === undefined;
    if (message === undefined) note(dim("Ctrl-C again, or Ctrl-D, leaves."));
    else if (message === "/help") note(HELP.map(dim));
    else if (message === "/new") {
      conversation.threadId = newId();
      note(dim("This is a new conversation."));
    } else if (message === "/resume") {
      if ((until ?? Infinity) <= Date.now()) woken = until;
      await conversation.resume().catch(reportError);
    } else if (message === "/cancel") await conversation.cancel().catch(reportError);
    else if (message) await conversation.say(message).catch(reportError);
  }
}

function waitOf({ reason, wakeAt }: RunSummary): string {
  if (reason?.code === "sleep" && wakeAt) return `a tool sleeps until ${deadline(wakeAt, Date.now())}.`;
  return `${reason?.message} /resume takes it up, and /cancel ends the run.`;
}

/** Undefined for Ctrl-C. */
async function readMessage(first: PromptOptions): Promise<string | undefined> {
  const lines: string[] = [];
  for (;;) {
    const line = await (lines.length === 0
      ? prompt(paint("cyan", "you › "), first)
      : prompt(paint("cyan", "    … "), { history: first.history }));
    if (typeof line !== "string") return { end: "/exit", time: "/resume", interrupt: undefined }[line.left];
    if (!line.endsWith("\\")) return [...lines, line].join("\n").trim();
    lines.push(line.slice(0, -1));
  }
}

function dim(text: string): string {
  return paint("dim", text);
}
