import { type KeysOf, refuseUnknown, SEARCH_TOOLS, type Tool, UsageError } from "../../core/index.ts";
import { tool } from "../tool.ts";
import { FIND_SIGNATURES, findSignatures } from "./find-signatures.ts";
import { signatureOf } from "./signatures.ts";

export interface CodeToolOptions {
  /** What a program may call. Each call is checked and approved as if the model had made it. */
  readonly tools: readonly Tool[];
  /** The agent lists these tools too, so the description need not repeat them. */
  readonly offered?: boolean;
  readonly limits?: Partial<CodeLimits>;
}

export interface CodeLimits {
  /** Of computing. Time spent in tools does not count. */
  readonly seconds: number;
  readonly memoryMb: number;
  readonly calls: number;
  /** What it logs and returns, together. */
  readonly outputChars: number;
}

const OPTIONS: KeysOf<CodeToolOptions> = { tools: 1, offered: 1, limits: 1 };
const LIMITS: CodeLimits = { seconds: 30, memoryMb: 512, calls: 1000, outputChars: 1_000_000 };
/** The engine counts its memory in 32 bits. */
const MOST_MEMORY_MB = 2000;
/** Each has a thread and its own memory. Further programs in this process wait their turn. */
const PROGRAMS_AT_ONCE = 16;
/** For that wait, and for a program that the engine fails to interrupt. */
const GRACE_MS = 60_000;
const FENCED = /^\s*```\w*(\r?\n.*)```\s*$/s;

let inTurn: (<Result>(run: () => Promise<Result>) => Promise<Result>) | undefined;

/** `run_code`: the model writes a program that calls tools, and reads only what the program returns or logs. */
export function codeTool(options: CodeToolOptions): Tool {
  refuseUnknown(options ?? null, OPTIONS, "codeTool()");
  refuseUnknown(options.limits, { seconds: 1, memoryMb: 1, calls: 1, outputChars: 1 }, "codeTool()", "limit");
  const { tools: given, offered } = options;
  const limits = { ...LIMITS, ...options.limits };
  if (!Array.isArray(given) || !given.every((each) => each?.spec))
    throw new UsageError("codeTool() needs a list of `tools`.");
  if (!Object.values(limits).every((limit) => limit > 0) || limits.memoryMb > MOST_MEMORY_MB) {
    throw new UsageError(`Each limit of codeTool() must be above 0, and memoryMb at most ${MOST_MEMORY_MB}.`);
  }
  const extra = given.flatMap(({ forPrograms = [] }: Tool) => forPrograms);
  // The agent's own search finds only the tools that it lists.
  const unlisted: Tool[] = offered ? [] : given.filter(({ spec }) => spec.deferred);
  if (unlisted.length > 0) extra.push(findSignatures(unlisted));
  const uses: Tool[] = [...given, ...extra];
  const describe: NonNullable<Tool["describe"]> = (isDeferred) => {
    const inView = given.filter(({ spec }) => (offered ? !isDeferred(spec.name) : !spec.deferred));
    const text = offered ? briefly(inView, extra) : fully([...inView, ...extra]);
    const more = given.length - inView.length;
    return more > 0 ? `${text}\nAnd ${more} more, which ${offered ? SEARCH_TOOLS : FIND_SIGNATURES} finds.` : text;
  };
  const names = uses.map(({ spec }) => spec.name);
  const made = tool({
    name: "run_code",
    description: describe(() => false),
    input: { type: "object", properties: { code: { type: "string" } }, required: ["code"] },
    effect: "read",
    // Nothing would prompt the model to search for it.
    deferred: false,
    // What it read through its children makes its result untrusted. Its own code is the model's.
    trusted: true,
    uses,
    timeoutMs: limits.seconds * 1000 + GRACE_MS,
    async run(input, context) {
      const [{ runProgram }, { default: pLimit }] = await Promise.all([import("./program.ts"), import("p-limit")]);
      inTurn ??= pLimit(PROGRAMS_AT_ONCE);
      const code = String(input.code).replace(FENCED, "$1");
      // A suspended program never ends, so its place is given back when its signal aborts.
      const aborted = new Promise<never>((_, reject) =>
        context.signal.addEventListener("abort", () => reject(context.signal.reason)),
      );
      aborted.catch(() => {});
      return inTurn(() => Promise.race([aborted, runProgram({ ...limits, code, names }, context)]));
    },
  });
  return { ...made, describe };
}

const INTRODUCTION =
  "Run JavaScript, to make many calls or work through much data. `code` is the body of an async function. " +
  "You see only what it returns or logs. It has no files, network or modules, only `await tools.NAME(input)`, which throws on failure.";

function fully(tools: readonly Tool[]): string {
  return [`${INTRODUCTION} The tools:`, ...tools.map((each) => signatureOf(each))].join("\n");
}

function briefly(offered: readonly Tool[], extra: readonly Tool[]): string {
  const typed = offered
    .filter(({ outputSchema }) => outputSchema)
    .map((each) => signatureOf(each, { described: false }));
  const names = offered.filter(({ outputSchema }) => !outputSchema).map(({ spec }) => spec.name);
  return [`${INTRODUCTION} The tools: ${names.join(", ")}`, ...typed, ...extra.map((each) => signatureOf(each))].join(
    "\n",
  );
}
