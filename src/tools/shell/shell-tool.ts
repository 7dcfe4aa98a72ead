import { resolve } from "node:path";
import { z } from "zod";
import { type KeysOf, refuseUnknown, type Tool, UsageError } from "../../core/index.ts";
import { scopedRoot } from "../builtin/files/root.ts";
import { flagInput } from "../builtin/files/text.ts";
import { leanInput, TEXT } from "../builtin/lean-input.ts";
import { tool } from "../tool.ts";
import { findSandbox } from "./sandbox/find.ts";
import { LONGEST_SECONDS, type Settings } from "./settings.ts";
import type { Shell } from "./shell.ts";

export interface ShellToolOptions {
  /** Where commands start, and in a sandbox the only place that they can write. The default is the working directory. */
  readonly root?: string;
  /** The default, "auto", uses the system's sandbox if it has one. True refuses to go without. */
  readonly sandbox?: boolean | "auto";
  /** Lets sandboxed commands use the network. */
  readonly network?: boolean;
  /** Further files and folders that sandboxed commands may read. */
  readonly read?: readonly string[];
  /** As for `fileTools`. */
  readonly allow?: readonly string[];
  /** As for `fileTools`. */
  readonly protect?: readonly string[];
  /** What runs without approval: "sandboxed", or commands such as "git status" and "npm test *". */
  readonly unasked?: readonly string[];
  /** Variables for commands. Of this process's own they get only a few, such as PATH. */
  readonly env?: Readonly<Record<string, string>>;
}

export interface ShellTool extends Tool {
  /** What commands can reach, in a sentence or two. */
  readonly mode: string;
}

// biome-ignore format: a list of names
const OPTIONS: KeysOf<ShellToolOptions> = {
  root: 1, sandbox: 1, network: 1, read: 1, allow: 1, protect: 1, unasked: 1, env: 1,
};
const SANDBOXED = "sandboxed";

const input = z
  .object({
    command: z
      .string()
      .max(100_000)
      .regex(/^[^\0]*$/, "A command cannot hold a NUL character")
      .optional(),
    seconds: z.coerce.number().min(0).max(LONGEST_SECONDS).optional(),
    background: flagInput,
    job: z.string().optional(),
    stop: flagInput,
  })
  .refine(({ command, job }) => (command === undefined) !== (job === undefined), "Give either a command or a job");

/** `shell`: runs a command, in the system's sandbox where it has one. */
export function shellTool(options: ShellToolOptions = {}): ShellTool {
  checkOptions(options);
  const {
    sandbox: wanted = "auto",
    network = false,
    read = [],
    allow = [],
    protect = [],
    env = {},
    unasked = [],
  } = options;
  const { sandbox, whyNot } = wanted ? findSandbox() : { sandbox: undefined, whyNot: "it is turned off" };
  if (wanted === true && !sandbox) throw new UsageError(`The shell has no sandbox: ${whyNot}.`);
  const root = resolve(options.root ?? ".");
  const settings: Settings = { sandbox, network, read: read.map((path) => resolve(path)), allow, protect, env };
  const modeIn = (folder: string): string =>
    sandbox
      ? `Sandboxed by ${sandbox.name}: writes only under ${folder}, protected files hidden, ${network ? "network ALLOWED" : "no network"}.`
      : `NOT sandboxed (${whyNot}): a command can do all that you can. It starts in ${folder}.`;
  const listed = unasked.filter((each) => each !== SANDBOXED);
  let shell: Promise<Shell> | undefined;
  const made = tool({
    name: "shell",
    description: describe(settings),
    input: leanInput(input, { command: TEXT, seconds: { type: "integer" }, background: { type: "boolean" } }),
    effect: "write",
    // The shell keeps its own time, so that a command which overruns is a result and not an unknown outcome.
    timeoutMs: 2 * LONGEST_SECONDS * 1000,
    async approval({ command }, { tainted }) {
      if (command === undefined) return false;
      // With the network, injected text could have a command send the project away.
      if (sandbox && unasked.includes(SANDBOXED) && !(network && tainted)) return false;
      return listed.length === 0 || !(await import("./listed.ts")).isListed(command, listed);
    },
    preview: ({ command, background, job, stop }) =>
      command === undefined
        ? `${stop ? "Stop" : "Read"} the job ${job}.`
        : `${modeIn(scopedRoot() ?? root)}${background ? " In the background." : ""}\n$ ${command}`,
    async run(request, context) {
      shell ??= import("./shell.ts").then(({ Shell }) => new Shell(settings));
      return (await shell).answer(request, scopedRoot() ?? root, context);
    },
  });
  return { ...made, mode: modeIn(root) };
}

function describe({ sandbox, network }: Settings): string {
  const limits = ` Sandboxed: ${network ? "" : "no network, "}secret files look empty, .git is read-only, and only writes in that folder last.`;
  return `Run a bash command in the working folder, with no input, for up to \`seconds\` (default 120). Code gets { exitCode, output }.${sandbox ? limits : ""}`;
}

function checkOptions(options: ShellToolOptions): void {
  refuseUnknown(options, OPTIONS, "shellTool()");
  if (process.platform === "win32") throw new UsageError("The shell needs Linux or macOS. On Windows, use WSL.");
  const { sandbox, network, read, allow, protect, unasked } = options;
  if (![undefined, true, false, "auto"].includes(sandbox)) throw new UsageError('sandbox takes true, false or "auto".');
  if (![undefined, true, false].includes(network)) throw new UsageError("network must be true or false.");
  for (const [name, list = []] of Object.entries({ read, allow, protect, unasked })) {
    if (!Array.isArray(list) || !list.every((each) => typeof each === "string" && each.trim() !== "")) {
      throw new UsageError(`The shell's ${name} must be a list of strings, none of them empty.`);
    }
  }
}
