import { statSync } from "node:fs";
import { resolve } from "node:path";
import { type Tool, UsageError } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import type { Project } from "../tools/project/project.ts";
import { BUILT_IN_AGENT, type Setup } from "./earlier-run.ts";
import { type AgentFlags, type OutputFlags, withoutUnset } from "./flags.ts";
import { notice, warn } from "./terminal/output.ts";

/** The flags' settings, over those of the run that is carried on. */
export function setupOf(flags: AgentFlags, earlier: Partial<Setup> = {}): Setup {
  const root = resolve(flags.root ?? earlier.root ?? ".");
  if (!statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`The root ${root} is not a folder. Name one with --root.`);
  }
  const shell = withoutUnset({
    sandbox: flags.sandbox,
    network: flags.shellNetwork,
    read: flags.shellRead?.map((path) => resolve(path)),
    unasked: flags.shellAllow,
  });
  const hasShell = flags.shell ?? earlier.shell !== undefined;
  if (!hasShell && Object.keys(shell).length > 0) throw new UsageError("The shell's flags need --shell.");
  return {
    ...earlier,
    ...withoutUnset({ code: flags.code, project: flags.project === false ? false : undefined }),
    ...(hasShell && { shell: { ...earlier.shell, ...shell } }),
    root,
  };
}

export function refuseBuiltInFlags({
  root,
  shell,
  sandbox,
  shellNetwork,
  shellRead,
  shellAllow,
  code,
}: AgentFlags): void {
  const refuse = (what: string, instead: string): never => {
    throw new UsageError(`${what} is for the built-in agent. In an agent file, use ${instead}.`);
  };
  if (root !== undefined) refuse("--root", "builtinTools({ root })");
  if ((shell ?? sandbox ?? shellNetwork ?? shellRead ?? shellAllow) !== undefined)
    refuse("--shell", "shellTool({ root })");
  if (code) refuse("--code", "codeTool({ tools })");
}

/** Without `run_code`, whose default depends on the model. It says what it has loaded. */
export async function builtInAgent(setup: Setup, { quiet }: Pick<OutputFlags, "quiet">): Promise<Agent<unknown>> {
  const { root } = setup;
  const [{ Agent }, { builtinTools }, { askUser }, shell, project] = await Promise.all([
    import("../runtime/agent.ts"),
    import("../tools/builtin/default-set.ts"),
    import("../tools/ask-user.ts"),
    shellOf(setup, quiet),
    projectOf(setup, quiet),
  ]);
  // Built-in agents share a name, so a server tells its own runs from another's by the folder that they work in.
  const id = builtInId(root);
  return new Agent<unknown>({
    name: BUILT_IN_AGENT,
    id,
    project,
    tools: [...builtinTools({ root }), ...shell, askUser()],
  });
}

export function builtInId(root: string): string {
  return `${BUILT_IN_AGENT}@${root}`;
}

export async function withCode(tools: readonly Tool[] = []): Promise<Tool[]> {
  const { codeTool } = await import("../tools/code/code-tool.ts");
  return [...tools, codeTool({ tools: tools.filter(({ spec }) => spec.kind !== "question"), offered: true })];
}

async function shellOf({ root, shell: options }: Setup, quiet = false): Promise<Tool[]> {
  if (!options) return [];
  const { unasked = [] } = options;
  const shell = (await import("../tools/shell/shell-tool.ts")).shellTool({ root, ...options });
  if (unasked.length > 0) unasked.forEach((await import("../tools/shell/listed.ts")).ruleOf);
  if (!quiet) notice(`Shell: ${shell.mode}${unasked.length > 0 ? ` Unasked: ${unasked.join(", ")}.` : ""}`);
  return [shell];
}

async function projectOf({ root, project: wanted }: Setup, quiet = false): Promise<Project | undefined> {
  if (!wanted) return undefined;
  const project = await (await import("../tools/project/project.ts")).readProject({ root });
  const { files, skills, warnings } = project;
  const loaded = [...files, ...(skills.length > 0 ? [`skills: ${skills.join(", ")}`] : [])];
  if (!quiet && loaded.length > 0) notice(`Loaded ${loaded.join(", ")} (--no-project leaves them out).`);
  for (const warning of warnings) warn(warning);
  return project;
}
