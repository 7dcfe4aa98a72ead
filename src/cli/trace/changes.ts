import type { AgentConfig, ToolSpec } from "../../core/index.ts";
import { changesBetween, changesInWords } from "../../inspect/agent-changes.ts";
import type { Row } from "./rows.ts";

/** What was changed in an agent while its run was put down: the names, then the lines that went and came. */
export function changeRows(before: AgentConfig, after: AgentConfig): Row[] {
  const changes = changesBetween(before, after);
  if (!changes) return [];
  const linesOf = ({ instructions, models, tools }: AgentConfig): Set<string> => {
    const members = changes.altered.map((name) => {
      const dot = name.lastIndexOf(".");
      const value = tools.find((spec) => spec.name === name.slice(0, dot))?.[name.slice(dot + 1) as keyof ToolSpec];
      return `${name}: ${JSON.stringify(value ?? null)}`;
    });
    return new Set([...instructions.split("\n"), `model: ${models.map(({ id }) => id).join(", ")}`, ...members]);
  };
  const [was, is] = [linesOf(before), linesOf(after)];
  const only = (mark: string, own: Set<string>, other: Set<string>): string[] =>
    [...own].filter((line) => !other.has(line)).map((line) => `${mark} ${line}`);
  const text = [`the agent: ${changesInWords(changes).join("; ")}`, ...only("-", was, is), ...only("+", is, was)];
  return [{ label: "changed", colour: "yellow", text: text.join("\n"), diff: true, lines: 9 }];
}
