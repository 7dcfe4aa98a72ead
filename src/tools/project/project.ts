import { type KeysOf, refuseUnknown } from "../../core/index.ts";
import type { Project } from "./read.ts";

export type { Project };

export interface ProjectOptions {
  /** The working folder. The default is the working directory. */
  readonly root?: string;
  /** False leaves out AGENTS.md. */
  readonly instructions?: boolean;
  /** False leaves out the skills. */
  readonly skills?: boolean;
}

const OPTIONS: KeysOf<ProjectOptions> = { root: 1, instructions: 1, skills: 1 };

/** AGENTS.md and `.agents/skills`, from the repository's root down to `root`, for an agent's `project`. */
export async function readProject(options: ProjectOptions = {}): Promise<Project> {
  refuseUnknown(options, OPTIONS, "readProject()");
  const { root = ".", instructions = true, skills = true } = options;
  return (await import("./read.ts")).read(root, { instructions, skills });
}
