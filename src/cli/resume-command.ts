import { existsSync, realpathSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import { costOf, type Limits, type Pending, type RunResult, totalTokens } from "../core/index.ts";
import { type AgentFlags, agentOptions, LIMIT_FLAGS, type OutputFlags } from "./flags.ts";
import { paint } from "./terminal/output.ts";
import { moment, safeText } from "./terminal/text.ts";

type Flags = AgentFlags & OutputFlags;

/** What to type to carry on a run that is not over. Only whole commands, so that any of them can be pasted. */
export function resumeAdvice(result: RunResult<unknown>, flags: Flags, limits?: Limits): string[] {
  const { words, hidesPassword } = repeatedFlags(flags);
  const lines = resumeChoices(result, limits).flatMap(([purpose, ...decision]) => [
    paint("dim", `${purpose}:`),
    `  ${shellCommand([...programWords(), "resume", result.runId, ...decision, ...words])}`,
  ]);
  if (lines.length === 0) return [];
  if (hidesPassword) lines.push(paint("dim", "Put the password back into the address: it is not printed."));
  return ["", ...lines];
}

export function resumeCommand(runId: string, flags: AgentFlags): string {
  return shellCommand([...programWords(), "resume", runId, ...repeatedFlags({ ...flags, json: false }).words]);
}

export function chatCommand(threadId: string, flags: Flags): string {
  return shellCommand([...programWords(), "chat", "--thread", threadId, ...repeatedFlags(flags).words]);
}

function resumeChoices(result: RunResult<unknown>, limits?: Limits): string[][] {
  const { status, reason, pending, steps, usage, wakeAt } = result;
  if (wakeAt !== undefined) {
    return [
      ...decisionsFor(pending),
      [`To carry on from ${moment(wakeAt)} (\`resume --due\` does so for all due runs)`],
    ];
  }
  if (status === "waiting") return pending.length > 0 ? decisionsFor(pending) : [["To carry on"]];
  if (status === "failed") return steps.length > 0 ? [["When that is put right, carry on"]] : [];
  if (status !== "stopped") return [];
  const limit = reason?.code as keyof Limits;
  const reached = limits?.[limit];
  if (reached === undefined) return [["To carry on"]];
  // One reply can pass a limit many times over, and a limit below what is spent would stop the run again at once.
  const needed: Partial<Limits> = {
    callsPerStep: steps.at(-1)?.calls.length,
    tokens: totalTokens(usage) * 2,
    cost: Number((costOf(usage) * 2).toPrecision(2)),
    costUsd: Number(((usage.costUsd ?? 0) * 2).toPrecision(2)),
  };
  return [["To carry on with a higher limit", LIMIT_FLAGS[limit], String(Math.max(reached * 2, needed[limit] ?? 0))]];
}

function decisionsFor(pending: readonly Pending[]): string[][] {
  const of = (type: Pending["type"]): string[] => pending.filter((each) => each.type === type).map(({ id }) => id);
  const [approvals, questions] = [of("approval"), of("question")];
  // Ids rather than "all", so that a command that is run twice cannot approve a later call unseen.
  const approve = ["To approve (--deny refuses)", ...approvals.flatMap((id) => ["--approve", id])];
  const answers = questions.flatMap((id) => ["--answer", questions.length > 1 ? `${id}=your answer` : "your answer"]);
  return [
    ...(approvals.length > 0 ? [approve] : []),
    ...(questions.length > 0 ? [["To answer", ...answers]] : []),
    ...of("input").map((id) => [`To give ${id} its input (--input-file takes a file)`, "--input", `${id}=your JSON`]),
    ...of("code_changed").flatMap((id) => [
      [`Once the code that ${id} began with is back`, "--retry", id],
      ["If you have finished its work yourself", "--happened", id],
      ["To give it up, and tell the model what it has written", "--deny", id],
    ]),
    ...of("unknown_outcome").flatMap((id) => [
      [`If ${id} took effect`, "--happened", id],
      ["If it did not, to run it again", "--retry", id],
    ]),
  ];
}

function repeatedFlags(flags: Flags): { words: string[]; hidesPassword: boolean } {
  const given = agentOptions().flatMap((option) => {
    const values = [flags[option.attributeName() as keyof AgentFlags] ?? []].flat();
    if (!option.required) return values[0] === !option.negate ? [option.long ?? ""] : [];
    return values.flatMap((value) => [option.long ?? "", String(value)]);
  });
  const words = given.map(withoutPassword);
  return {
    words: flags.json ? [...words, "--json"] : words,
    hidesPassword: words.some((word, at) => word !== given[at]),
  };
}

export function withoutPassword(address: string): string {
  return address.replace(/^(\w+:\/\/[^:/@]*):[^/]*@/, "$1@").replace(/([?&]password=)[^&]*/, "$1");
}

/** For a POSIX shell. */
export function shellCommand(words: readonly string[]): string {
  return words.map(quoted).join(" ");
}

function quoted(word: string): string {
  if (/^[\p{L}\p{N}_@%+:,./-][\p{L}\p{N}_@%+=:,./-]*$/u.test(word)) return word;
  if (safeText(word) === word && !word.includes("\n")) return `'${word.replaceAll("'", "'\\''")}'`;
  const bytes = Array.from(Buffer.from(word), (byte) => `\\x${byte.toString(16).padStart(2, "0")}`);
  return `$'${bytes.join("")}'`;
}

/** How this very installation is started from the working directory. */
function programWords(): string[] {
  const script = process.argv[1] ?? "";
  const isHere = (folder: string): boolean => {
    const candidate = join(folder, "glassloop");
    return existsSync(candidate) && realpathSync(candidate) === realpathSync(script);
  };
  // npm puts these folders on the path only for as long as it runs.
  const path = (process.env.PATH ?? "").split(delimiter).filter((folder) => !folder.includes("node_modules"));
  if (path.some(isHere)) return ["glassloop"];
  if (isHere(join("node_modules", ".bin"))) return ["npx", "glassloop"];
  const nearby = relative(".", script);
  return ["node", ...process.execArgv, nearby.startsWith("..") ? script : nearby];
}
