import { type AgentConfig, sameJson, type ToolSpec } from "../core/index.ts";
import { listed } from "../core/text.ts";

/** How one configuration differs from an earlier one. It names the parts, and quotes none. A tool's code is not in it. */
export interface AgentChanges {
  readonly parts: readonly ("instructions" | "model" | "protocol" | "output" | "allowHosts")[];
  readonly added: readonly string[];
  readonly removed: readonly string[];
  /** Each as "tool.member", such as "refund.approval". */
  readonly altered: readonly string[];
}

/** What a program sets. The other members of a spec are worked out, and differ from one release to the next. */
export const TOOL_MEMBERS = [
  ...(["description", "inputSchema", "effect", "approval", "approver"] as const),
  ...(["trusted", "idempotent", "requires", "returnDirect"] as const),
] satisfies (keyof ToolSpec)[];

export function changesBetween(before: AgentConfig, after: AgentConfig): AgentChanges | undefined {
  const partsOf = (config: AgentConfig): Record<AgentChanges["parts"][number], unknown> => {
    const { instructions, models, protocol, output, allowHosts } = config;
    return { instructions, model: models.map(({ id }) => id), protocol, output, allowHosts };
  };
  const [was, is] = [partsOf(before), partsOf(after)];
  const [old, now] = [before, after].map(({ tools }) => new Map(tools.map((spec) => [spec.name, spec])));
  const changes: AgentChanges = {
    parts: (Object.keys(was) as AgentChanges["parts"]).filter((part) => !sameJson(was[part], is[part])),
    added: after.tools.flatMap(({ name }) => (old?.has(name) ? [] : name)),
    removed: before.tools.flatMap(({ name }) => (now?.has(name) ? [] : name)),
    altered: after.tools.flatMap((spec) => {
      const earlier = old?.get(spec.name) ?? spec;
      return TOOL_MEMBERS.flatMap((member) =>
        sameJson(earlier[member], spec[member]) ? [] : `${spec.name}.${member}`,
      );
    }),
  };
  return Object.values(changes).some((names) => names.length > 0) ? changes : undefined;
}

export function changesInWords({ parts, added, removed, altered }: AgentChanges): string[] {
  const phrases: [readonly string[], string][] = [
    [parts, `its ${listed(parts)}`],
    [altered, listed(altered)],
    [added, `it gained ${listed(added)}`],
    [removed, `it lost ${listed(removed)}`],
  ];
  return phrases.flatMap(([names, phrase]) => (names.length > 0 ? phrase : []));
}
