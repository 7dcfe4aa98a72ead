import type { ModelDelta, ModelReply, RawCall, ToolDefinition } from "../../core/index.ts";
import type { SchemaStyle } from "../dialect.ts";
import { wireName } from "./names.ts";
import { unpackOtherArguments, withOtherArguments } from "./other-arguments.ts";
import { wireSchema, withPlainKeys } from "./schema.ts";
import { serialise } from "./serialise.ts";

export interface Renamings {
  /** From the name that the model sees to the tool's own. */
  readonly names: ReadonlyMap<string, string>;
  /** Likewise for the arguments that had to be renamed. */
  readonly keys: ReadonlyMap<string, string>;
  /** The tools, by their own names, whose unlisted arguments come packed in one. */
  readonly packed: ReadonlySet<string>;
}

export interface PortableTools extends Renamings {
  readonly definitions: readonly ToolDefinition[];
}

export interface WireTools extends Renamings {
  /** The JSON array. */
  readonly bytes: Buffer;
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
      const { definitions, ...renamings } = portableTools(tools, style);
      wire = { bytes: Buffer.from(serialise(definitions.map(shape))), ...renamings };
      rendered.set(tools, wire);
    }
    return wire;
  };
}

/** The tools with names and schemas that the provider accepts. */
export function portableTools(tools: readonly ToolDefinition[], style: SchemaStyle): PortableTools {
  const keys = new Map<string, string>();
  const packed = new Set<string>();
  const definitions = tools.map((tool) => {
    const name = wireName(tool.name);
    // Instructions and observations use the real name, so the model has to be able to connect the two.
    const description = name === tool.name ? tool.description : `${tool.name}: ${tool.description}`;
    const accepted = wireSchema(tool.inputSchema, style);
    const schema = style === "gemini" ? withOtherArguments(accepted, tool.inputSchema) : accepted;
    if (schema !== accepted) packed.add(tool.name);
    return { name, description, inputSchema: style === "anthropic" ? withPlainKeys(schema, keys) : schema };
  });
  return { definitions, keys, packed, names: new Map(tools.map(({ name }) => [wireName(name), name])) };
}

/** Undoes the renaming, also in a name that control tokens have leaked into. */
export function realName(name: string, names: WireTools["names"]): string {
  return names.get(name) ?? name.replace(/[\w-]+/g, (word) => names.get(word) ?? word);
}

/** In the text, so that numbers keep every digit. A renamed key's hash keeps it from matching anything else. */
function withRealKeys(call: RawCall, { keys, packed }: Renamings): RawCall {
  if (packed.has(call.name)) return unpackOtherArguments(call);
  if (keys.size === 0 || typeof call.arguments !== "string") return call;
  const restore = (quoted: string, key: string): string => (keys.has(key) ? JSON.stringify(keys.get(key)) : quoted);
  return { ...call, arguments: call.arguments.replace(/(?<!\\)"([\w-]{1,64})"(?=\s*:)/g, restore) };
}

export function showingRealKeys(onDelta: (delta: ModelDelta) => void, tools: Renamings): (delta: ModelDelta) => void {
  if (tools.keys.size + tools.packed.size === 0) return onDelta;
  return (delta) => onDelta(delta.type === "call" ? { ...delta, call: withRealKeys(delta.call, tools) } : delta);
}

/** A call that stayed in the text carries the name that the model saw. Its hash keeps it from matching anything else. */
export function withRealNames(reply: ModelReply, tools: Renamings): ModelReply {
  if (reply.calls.length > 0) return { ...reply, calls: reply.calls.map((call) => withRealKeys(call, tools)) };
  let { text } = reply;
  for (const [sent, real] of [...tools.names, ...tools.keys])
    if (sent !== real) text = text.replaceAll(sent, () => real);
  if (text === reply.text) return reply;
  const repair = { code: "name_restored", message: "Put a tool's own name in place of the one it was sent under." };
  return { ...reply, text, repairs: [...(reply.repairs ?? []), repair] };
}
