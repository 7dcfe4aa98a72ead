import { type Tool, UsageError } from "../../core/index.ts";
import { loadPeer } from "../peer.ts";
import { checkServer, type McpServers } from "./config.ts";
import { readMcpConfig } from "./config-file.ts";
import { Connection } from "./connection.ts";
import { toolsOf } from "./tools.ts";

export interface McpTools {
  readonly tools: readonly Tool[];
  /** Ends the connections, and stops the servers that were started. */
  close(): Promise<void>;
}

/** Connects to the servers, or to those of an `mcpServers` file. If one fails, none is left running. */
export async function connectMcp(servers: McpServers | string): Promise<McpTools> {
  const all = typeof servers === "string" ? readMcpConfig(servers) : servers;
  const enabled = Object.entries(all).filter(([, { disabled }]) => !disabled);
  for (const [name, config] of enabled) checkServer(name, config);
  const sdk = await loadPeer(import("@modelcontextprotocol/client"), "Using MCP tools", "@modelcontextprotocol/client");
  const connections = enabled.map(([name, config]) => new Connection(sdk, name, config));
  const close = async (): Promise<void> => {
    await Promise.all(connections.map((each) => each.close()));
  };
  try {
    const lists = await Promise.all(connections.map(async (each) => [each.name, await toolsOf(each)] as const));
    refuseClashes(lists);
    return { tools: lists.flatMap(([, tools]) => tools), close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Renaming one silently would let a name, and an approval given for it, pass from one server to another. */
function refuseClashes(lists: readonly (readonly [string, readonly Tool[]])[]): void {
  const owners = new Map<string, string>();
  for (const [server, tools] of lists) {
    for (const { spec } of tools) {
      const owner = owners.get(spec.name);
      if (owner !== undefined) {
        throw new UsageError(`The MCP servers "${owner}" and "${server}" both offer ${spec.name}. Set a "prefix".`);
      }
      owners.set(spec.name, server);
    }
  }
}
