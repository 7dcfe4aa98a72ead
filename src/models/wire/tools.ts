import type { ModelReply, ToolDefinition } from "../../core/index.ts";
import type { SchemaStyle } from "../dialect.ts";
import { wireName } from "./names.ts";
import { wireSchema } from "./schema.ts";
import { serialise } from "./serialise.ts";

export interface WireTools {
  /** The JSON array. */
  readonly bytes: Buffer;
  /** From the name that the model sees to the tool's own. */
  readonly names: ReadonlyMap<string, string>;
}

/** Returns a function that renders each list of tools once. */
export function toolRenderer(
  style: SchemaStyle,
  shape: (tool: ToolDefinition) => unknown,
): (tools: readonly ToolDefinition[]) => WireTools {
  const rendered = new WeakMap<readonly ToolDefinition[], WireTools>();
  return (tools) => {
    let wire = rendered.get(tools);
    if (!wire) {
      const shaped = tools.map((tool) => shape(portable(tool, style)));
      const names = new Map(tools.map(({ name }) => [wireName(name), name]));
      wire = { bytes: Buffer.from(serialise(shaped)), names };
      rendered.set(tools, wire);
    }
    return wire;
  };
}

function portable(tool: ToolDefinition, style: SchemaStyle): ToolDefinition {
  const name = wireName(tool.name);
  // Instructions and observations use the real name, so the model has to be able to connect the two.
  const description = name === tool.name ? tool.description : `${tool.name}: ${tool.description}`;
  return { name, description, inputSchema: wireSchema(tool.inputSchema, style) };
}

/** Undoes the renaming, also in a name that control tokens have leaked into. */
export function realName(name: string, names: WireTools["names"]): string {
  return names.get(name) ?? name.replace(/[\w-]+/g, (word) => names.get(word) ?? word);
}

/** A call that stayed in the text carries the name that the model saw. Its hash keeps it from matching anything else. */
export function withRealNames(reply: ModelReply, { names }: WireTools): ModelReply {
  if (reply.calls.length > 0) return reply;
  let { text } = reply;
  for (const [sent, real] of names) if (sent !== real) text = text.replaceAll(sent, () => real);
  if (text === reply.text) return reply;
  const repair = { code: "name_restored", message: "Put a tool's own name in place of the one it was sent under." };
  return { ...reply, text, repairs: [...(reply.repairs ?? []), repair] };
}
