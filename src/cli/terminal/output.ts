import { Console } from "node:console";
import { Writable } from "node:stream";
import { styleText } from "node:util";
import { safeJson, safeText } from "./text.ts";

export type Colour = "bold" | "dim" | "red" | "green" | "yellow" | "blue" | "magenta" | "cyan";

let unwritten: Error | undefined;
let transientLines = 0;

// A closed pipe, as after `head`, must not stop a run half-way.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") unwritten ??= new Error(`Cannot write to standard output: ${error.message}`);
});
process.stderr.on("error", () => {});

/** Whether standard error is a terminal whose cursor can be moved. */
export function canRedraw(): boolean {
  return process.stderr.isTTY === true && process.env.TERM !== "dumb";
}

/** A pipe has no width, so nothing sent to one is wrapped. */
export function columnsOf(stream: NodeJS.WriteStream): number {
  return stream.isTTY ? stream.columns || 80 : Number.POSITIVE_INFINITY;
}

/** Colours text for standard error, unless that is no terminal or NO_COLOR is set. */
export function paint(colour: Colour | undefined, text: string): string {
  return colour && text && canRedraw() && !process.env.NO_COLOR
    ? styleText(colour, text, { validateStream: false })
    : text;
}

/** Writes to standard output, with control characters escaped. */
export function print(text: string): void {
  showTransient([]);
  process.stdout.write(`${safeText(text)}\n`);
}

export function printJson(value: unknown): void {
  print(safeJson(value, process.stdout.isTTY ? 2 : undefined));
}

/** Writes to standard error without escaping, so the lines must have been through `safeText`. */
export function note(lines: string | readonly string[]): void {
  const all = [lines].flat();
  if (all.length > 0) process.stderr.write(`${eraseTransient()}${all.join("\n")}\n`);
}

/** Writes to standard error, with control characters escaped. */
export function notice(text: string): void {
  note(safeText(text));
}

export function warn(message: string): void {
  notice(`warning: ${message}`);
}

/** What an agent file logs joins the trace: it would corrupt `--json`, and be erased with the transient lines. */
export function divertConsole(): void {
  const write = (chunk: Buffer, _encoding: string, done: () => void): void => {
    notice(chunk.toString().replace(/\n$/, ""));
    done();
  };
  Object.assign(console, new Console(new Writable({ write })));
}

/** Lines at the foot of a terminal, each narrower than it, which whatever is written next replaces. */
export function showTransient(lines: readonly string[]): void {
  if (!canRedraw() || lines.length + transientLines === 0) return;
  process.stderr.write(eraseTransient() + lines.map((line) => `${line}\n`).join(""));
  transientLines = lines.length;
}

function eraseTransient(): string {
  const lines = transientLines;
  transientLines = 0;
  return lines > 0 ? `\r\x1b[${lines}A\x1b[J` : "";
}

/** Resolves when all is written, with the reason if some of standard output could not be. */
export async function flushOutput(): Promise<Error | undefined> {
  showTransient([]);
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
  await new Promise(setImmediate);
  return unwritten;
}
