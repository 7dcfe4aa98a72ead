import { basename } from "node:path";
import { z } from "zod";
import { excerpt, READ_SKILL_TOOL, type Tool, ToolError } from "../../core/index.ts";
import { Workspace } from "../builtin/files/workspace.ts";
import { leanInput, TEXT } from "../builtin/lean-input.ts";
import { tool, toolResult } from "../tool.ts";
import { textAt } from "./text.ts";

export interface Skill {
  readonly name: string;
  readonly description: string;
  readonly body: string;
  readonly folder: string;
  /** Its folder, from the working folder. */
  readonly place: string;
}

const FRONT_MATTER = /^\s*---[ \t]*\n(.*?\n)[ \t]*---[ \t]*(?:\n|$)/s;
const LONGEST = { name: 64, description: 1024 } as const;

export async function skillIn(text: string, folder: string, place: string): Promise<Skill> {
  const [whole, front] = FRONT_MATTER.exec(text) ?? [];
  if (!whole || !front) throw new Error("It does not start with a name and a description between two lines of ---.");
  const description = await fieldOf(front, "description");
  if (!description) throw new Error("Its front matter has no description.");
  const name = (await fieldOf(front, "name")) || basename(folder);
  return { name, description, body: text.slice(whole.length).trim(), folder, place };
}

/** Real files hold unquoted colons and the like. So each field is read alone, and as plain text where it is not YAML. */
async function fieldOf(front: string, key: keyof typeof LONGEST): Promise<string> {
  const [, value = ""] = new RegExp(`^${key}[ \\t]*[:：](.*(?:\\n(?:[ \\t].*|$))*)`, "im").exec(front) ?? [];
  const isPlain = !/^\s*["'|>]/.test(value);
  const parsed = isPlain ? undefined : (await import("yaml")).parseDocument(`text: ${value}`);
  return excerpt(parsed?.errors.length === 0 ? String(parsed.get("text")) : value, LONGEST[key]);
}

export function readSkillTool(skills: readonly Skill[]): Tool {
  return tool({
    name: READ_SKILL_TOOL,
    description: "Read a skill's instructions, or a file of its that they name.",
    input: leanInput(z.object({ name: z.string(), file: z.string().max(4096).optional() }), { name: TEXT, file: TEXT }),
    effect: "read",
    // They are the user's words: no tool changes them unseen.
    trusted: true,
    async run({ name, file }, { signal }) {
      const skill = skills.find((each) => each.name === name);
      if (!skill)
        throw new ToolError(`There is no such skill. The skills are: ${skills.map((each) => each.name).join(", ")}.`);
      if (file === undefined) return toolResult(skill.body, { hint: `Its files are in ${skill.place}.` });
      const workspace = await Workspace.open({ root: skill.folder, allow: [], protect: [] });
      return textAt((await workspace.findFile(file, signal)).real, file);
    },
  });
}
