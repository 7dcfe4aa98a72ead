import { realpath } from "node:fs/promises";
import { basename, join, relative, sep } from "node:path";
import { messageOf, type Tool, UsageError } from "../../core/index.ts";
import { Workspace } from "../builtin/files/workspace.ts";
import { exists, INSTRUCTIONS_FILE, projectFolders, SKILL_FILE, skillFolders } from "./places.ts";
import { readSkillTool, type Skill, skillIn } from "./skills.ts";
import { textAt } from "./text.ts";

/** For the AGENTS.md files together, and again for the list of skills. Both are sent with every request. */
const MOST_BYTES = 32 * 1024;

export interface Project {
  /** Each AGENTS.md, and each skill's name and description. */
  readonly instructions: string;
  /** `read_skill`, if there are skills. */
  readonly tools: readonly Tool[];
  /** The AGENTS.md files that were read, as paths from `root`. */
  readonly files: readonly string[];
  readonly skills: readonly string[];
  /** What was left out or cut, and why. */
  readonly warnings: readonly string[];
}

interface Reader {
  readonly folders: readonly string[];
  readonly warnings: string[];
  nameOf(path: string): string;
  /** Undefined when there is no such file, or with a warning when it cannot be used. */
  parse<Value>(path: string, parse: (text: string) => Value | Promise<Value>): Promise<Value | undefined>;
}

export async function read(given: string, wanted: { instructions: boolean; skills: boolean }): Promise<Project> {
  const reader = await readerIn(given);
  const files = wanted.instructions ? await instructionsIn(reader) : [];
  const skills = wanted.skills ? await skillsIn(reader) : [];
  const parts = [
    files.length > 1 && "Where the project's instructions differ, the later file holds.",
    ...files.map(({ name, text }) => `The project's instructions, from ${name}:\n\n${text}`),
    skills.length > 0 &&
      `When a task fits one of these skills, first call read_skill:\n${skills.map(lineOf).join("\n")}`,
  ];
  return {
    instructions: parts.filter(Boolean).join("\n\n"),
    tools: skills.length > 0 ? [readSkillTool(skills)] : [],
    files: files.map(({ name }) => name),
    skills: skills.map(({ name }) => name),
    warnings: reader.warnings,
  };
}

async function readerIn(given: string): Promise<Reader> {
  const root = await realpath(given).catch(() => {
    throw new UsageError(`The project's folder, ${given}, does not exist.`);
  });
  const folders = await projectFolders(root);
  // A repository may be a stranger's, with an AGENTS.md that is a link to a key or to a file outside it.
  const workspace = await Workspace.open({ root: folders[0] ?? root, allow: [], protect: [] });
  const warnings: string[] = [];
  const nameOf = (path: string): string => relative(root, path).replaceAll(sep, "/");
  const parse: Reader["parse"] = async (path, parse) => {
    if (!(await exists(path))) return undefined;
    try {
      const { real } = await workspace.locate(path, "read").catch(() => {
        throw new Error("It leads outside the project, or to a protected file.");
      });
      return await parse(await textAt(real, basename(path)));
    } catch (error) {
      warnings.push(`${nameOf(path)} is left out. ${messageOf(error)}`);
      return undefined;
    }
  };
  return { folders, warnings, nameOf, parse };
}

/** The nearest file has the first claim to the room, and the last word. */
async function instructionsIn({ folders, warnings, nameOf, parse }: Reader): Promise<{ name: string; text: string }[]> {
  const files = [];
  let room = MOST_BYTES;
  for (const path of folders.map((folder) => join(folder, INSTRUCTIONS_FILE)).reverse()) {
    const [name, whole = ""] = [nameOf(path), await parse(path, (text) => text.trim())];
    const { read, written } = new TextEncoder().encodeInto(whole, new Uint8Array(room));
    room -= written;
    const isCut = read < whole.length;
    if (isCut) warnings.push(`${name} is cut at ${written} bytes: the instructions may have 32 KiB in all.`);
    if (read > 0) files.unshift({ name, text: isCut ? `${whole.slice(0, read)}\n[The rest is left out.]` : whole });
  }
  return files;
}

/** Of two skills with one name, the nearer counts. */
async function skillsIn({ folders, warnings, nameOf, parse }: Reader): Promise<Skill[]> {
  const skills = new Map<string, Skill>();
  let [room, leftOut] = [MOST_BYTES, 0];
  for (const folder of (await Promise.all(folders.toReversed().map(skillFolders))).flat()) {
    const skill = await parse(join(folder, SKILL_FILE), (text) => skillIn(text, folder, nameOf(folder)));
    if (!skill) continue;
    const other = skills.get(skill.name);
    if (other) warnings.push(`${skill.place} is left out. ${other.place} has the name ${skill.name} too.`);
    else if (Buffer.byteLength(lineOf(skill)) > room) leftOut++;
    else {
      room -= Buffer.byteLength(lineOf(skill));
      skills.set(skill.name, skill);
    }
  }
  if (leftOut > 0) warnings.push(`${leftOut} of the skills are left out: their descriptions may have 32 KiB in all.`);
  return [...skills.values()];
}

function lineOf({ name, description }: Skill): string {
  return `- ${name}: ${description}`;
}
