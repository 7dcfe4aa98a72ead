import {
  type CallState,
  excerpt,
  hashJson,
  isInStep,
  type Json,
  specOf,
  type ToolContext,
  ToolError,
} from "../../core/index.ts";
import { toolResult, type WrappedResult } from "../tool.ts";
import { Sandbox } from "./sandbox.ts";
import type { Report, Setup, Turn } from "./worker.ts";

export interface Program extends Pick<Setup, "code" | "names" | "seconds" | "memoryMb" | "outputChars"> {
  readonly calls: number;
}

type Failed = Extract<Report["end"], { error: string }>;

const HINTS_KEPT = 5;
const LOGS_BESIDE_AN_ERROR = 2000;
const NO_HOST = /^ReferenceError: (?:require|process|fetch|setTimeout|Buffer)\b|could not load module|module loader/;

/**
 * Runs a program, with each of its calls as a child of this one. Its clock is the time of the last result and its seed is
 * the call's id, so that when it runs again after a wait, it asks for the same things.
 */
export async function runProgram(program: Program, context: ToolContext): Promise<WrappedResult> {
  const { runtime, signal, idempotencyKey } = context;
  const { timeZone, step, updatedAt } = runtime.thread.run;
  const logs: string[] = [];
  const hints = new Set<string>();
  const seed = hashJson(idempotencyKey) % 2 ** 40;
  const sandbox = await Sandbox.open({ ...program, timeZone, seed }, signal);
  let [made, open, output] = [0, 0, 0];

  const end = await new Promise<NonNullable<Report["end"]>>((resolve, reject) => {
    const advance = (turn: Turn): void => runtime.work?.(sandbox.take(turn).then(follow).catch(reject));
    const follow = ({ calls, logs: logged, end }: Report): void => {
      // The program can tamper with what reports on it, so the limits are kept here too.
      for (const line of logged) logs.push(String(line));
      output += logged.join("").length + (end && "json" in end ? (end.json?.length ?? 0) : 0);
      if (output > program.outputChars)
        throw new ToolError(`Its output passed the limit of ${program.outputChars} characters.`);
      if (logged.length > 0) context.progress(`${logged.join("\n")}\n`);
      made += calls.length;
      if (made > program.calls)
        throw failure(program, logs, { error: `It passed the limit of ${program.calls} calls.` });
      for (const call of end && "error" in end ? [] : calls) {
        open++;
        childFor(context, call).then((child) => {
          open--;
          const { hint, ok } = child.result?.observation ?? {};
          // A hint may say that there are further pages, which the program cannot know.
          if (ok && hint && hints.size < HINTS_KEPT) hints.add(`${call.name}: ${hint}`);
          advance({ now: child.finishedAt ?? updatedAt, result: { id: call.id, ...resultOf(child) } });
        }, reject);
      }
      if (end || open === 0) resolve(end ?? { error: "It awaits a promise that nothing will settle." });
    };
    advance({ now: step?.repliedAt ?? updatedAt });
  }).finally(() => sandbox.close());

  if ("error" in end) throw failure(program, logs, end);
  const value: Json = JSON.parse(end.json ?? "null");
  if (end.json === undefined && logs.length === 0)
    hints.add("The program gave nothing. Use `return` for what you need to see.");
  const data =
    logs.length === 0 ? value : end.json === undefined ? logs.join("\n") : { logs: logs.join("\n"), result: value };
  return toolResult(data, { hint: [...hints].join(" ") || undefined });
}

/** A program can do nothing that the model could not do itself in this step. */
function childFor({ runtime }: ToolContext, { name, input }: Report["calls"][number]): Promise<CallState> {
  const { thread, child } = runtime;
  if (!child) throw new ToolError("A program runs only inside an agent's run.");
  if (specOf(thread, name)?.hidden || isInStep(name, thread.run.step?.control)) return child(name, input);
  throw new ToolError(`${name} is not on offer in this step, so a program cannot call it.`);
}

function resultOf({ result }: CallState): Omit<NonNullable<Turn["result"]>, "id"> {
  const observation = result?.observation;
  if (!observation?.ok) {
    const { error: message, code, hint } = observation ?? {};
    return { kind: "failure", text: JSON.stringify({ message, code, hint }) };
  }
  const { data } = observation;
  // A large text is spared its way through JSON. The engine takes UTF-8, which has no lone surrogate.
  if (typeof data === "string" && data.isWellFormed()) return { kind: "text", text: data };
  return { kind: "json", text: JSON.stringify(data) };
}

function failure({ code, seconds, memoryMb }: Program, logs: readonly string[], failed: Failed): ToolError {
  const { error, stack = "", isOutOfTime } = failed;
  const lines = code.split(/\r?\n/);
  const number = Math.min(Number(/\bprogram:(\d+)/.exec(stack)?.[1]), lines.length);
  const place = number ? `\nAt line ${number}: ${excerpt(lines[number - 1] ?? "")}` : "";
  const logged =
    logs.length > 0 ? `\nIt had logged:\n${logs.join("\n").slice(-LOGS_BESIDE_AN_ERROR).toWellFormed()}` : "";
  let [problem, hint] = [
    excerpt(error, LOGS_BESIDE_AN_ERROR),
    typeof failed.hint === "string" ? failed.hint : undefined,
  ];
  if (isOutOfTime) problem = `The program passed its limit of ${seconds} s of computing.`;
  else if (/^InternalError: out of memory/.test(error))
    problem = `The program passed its limit of ${memoryMb} MB of memory.`;
  else if (NO_HOST.test(error)) hint = "There are no modules, timers, files or network here. Use `tools`.";
  else if (error.startsWith("SyntaxError"))
    hint = "Write the body of an async function, in plain JavaScript with no imports.";
  return new ToolError(problem + place + logged, { hint });
}
