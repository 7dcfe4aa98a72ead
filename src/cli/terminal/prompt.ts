import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { showTransient } from "./output.ts";

/** Ctrl-C, Ctrl-D, or the time that was given as `until`. */
export type Leaving = { readonly left: "interrupt" | "end" | "time" };

export interface PromptOptions {
  /** Text to edit. */
  readonly initial?: string;
  /** For the arrow keys, newest first. The line that is read is added to it. */
  readonly history?: string[];
  /** When to stop asking, in milliseconds since the epoch. Someone who is typing may finish their line. */
  readonly until?: number;
}

/** Lines that follow each other this closely were pasted. */
export const PASTE_MS = 15;
const CLOCK_MS = 250;

export function canPrompt(): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true;
}

/** Reads a line from the terminal, or several if they are pasted together. */
export function prompt(
  question: string,
  { initial, history, until = Infinity }: PromptOptions = {},
): Promise<string | Leaving> {
  showTransient([]);
  const reader = createInterface({ input: process.stdin, output: process.stderr, prompt: question, history });
  const lines: string[] = [];
  let outcome: string | Leaving | undefined;
  let pasting: NodeJS.Timeout | undefined;
  reader.on("line", (line) => {
    lines.push(line);
    reader.setPrompt("");
    clearTimeout(pasting);
    pasting = setTimeout(() => reader.line === "" && reader.close(), PASTE_MS);
  });
  reader.on("SIGINT", () => {
    outcome = { left: "interrupt" };
    reader.close();
  });
  const clock = setInterval(() => {
    if (Date.now() < until || reader.line !== "" || lines.length > 0) return;
    outcome = { left: "time" };
    reader.close();
  }, CLOCK_MS);
  reader.prompt();
  if (initial) reader.write(initial);
  return new Promise((resolve) => {
    reader.once("close", () => {
      clearTimeout(pasting);
      clearInterval(clock);
      outcome ??= lines.length > 0 ? lines.join("\n") : { left: "end" };
      if (typeof outcome !== "string") process.stderr.write("\n");
      resolve(outcome);
    });
  });
}

/** Keys that were pressed before a request was shown are no answer to it. */
export async function discardTypeahead(): Promise<void> {
  process.stdin.setRawMode(true).resume();
  await sleep(PASTE_MS);
  // Timers come before input in the event loop, so on a busy machine the keys may not have been read yet.
  await new Promise(setImmediate);
  process.stdin.pause().setRawMode(false);
}
