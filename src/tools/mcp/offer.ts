import { messageOf, type Tool, UsageError } from "../../core/index.ts";
import type { Connection, Listing } from "./connection.ts";
import { checkNames, toolsOf } from "./tools.ts";

/** One server's tools, as its list changes. A run keeps the ones that it started with, and the next gets these. */
export class Offer {
  readonly #server: Connection;
  /** Which server each name has ever belonged to. All servers share it. */
  readonly #owners: Map<string, string>;
  /** For each tool that was handed out, by its spec: the list that it came in. */
  readonly #lists = new WeakMap<object, readonly Tool[]>();
  #listing: Listing;
  #tools: readonly Tool[];

  constructor(server: Connection, owners: Map<string, string>) {
    checkNames(server);
    this.#server = server;
    this.#owners = owners;
    this.#listing = server.listing;
    this.#tools = this.#made((name, owner) => {
      // Renaming one silently would let a name, and an approval given for it, pass from one server to another.
      throw new UsageError(`The MCP servers "${owner}" and "${server.name}" both offer ${name}. Set a "prefix".`);
    });
  }

  get tools(): readonly Tool[] {
    const { listing, name } = this.#server;
    if (this.#listing === listing) return this.#tools;
    this.#listing = listing;
    try {
      this.#tools = this.#made((tool) => process.emitWarning(`The name of the new MCP tool ${tool} is taken.`));
    } catch (error) {
      process.emitWarning(`The new tools of the MCP server "${name}" cannot be used: ${messageOf(error)}`);
    }
    return this.#tools;
  }

  #made(onClash: (name: string, owner: string) => void): readonly Tool[] {
    const names = new Set<string>();
    const tools = toolsOf(this.#server).flatMap((each): Tool[] => {
      const { name } = each.spec;
      const owner = this.#owners.get(name) ?? this.#server.name;
      if (owner !== this.#server.name || names.has(name)) {
        onClash(name, owner);
        return [];
      }
      names.add(name);
      this.#owners.set(name, owner);
      return [{ ...each, refresh: this.#refresh }];
    });
    for (const { spec } of tools) this.#lists.set(spec, tools);
    return tools;
  }

  /** An agent that was given only some of the tools gains no others, and one that it wrapped is left as it is. */
  readonly #refresh = (given: readonly Tool[]): readonly Tool[] => {
    const latest = new Map(this.tools.map((each) => [each.spec.name, each]));
    const ours = new Set(given.filter((each) => this.#isAsMade(each)));
    const [first] = ours;
    const madeIn = first && this.#lists.get(first.spec);
    if (!madeIn || madeIn === this.tools) return given;
    const required = new Set(given.flatMap(({ spec }) => spec.requires ?? []));
    const kept = given.flatMap((each) => {
      const { name } = each.spec;
      return ours.has(each) ? (latest.get(name) ?? (required.has(name) ? each : [])) : each;
    });
    for (const { spec } of given) latest.delete(spec.name);
    return ours.size === madeIn.length ? [...kept, ...latest.values()] : kept;
  };

  #isAsMade(tool: Tool): boolean {
    const made = this.#lists.get(tool.spec)?.find(({ spec }) => spec === tool.spec);
    return made !== undefined && Object.entries(made).every(([key, value]) => Reflect.get(tool, key) === value);
  }
}
