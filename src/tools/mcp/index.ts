import { refuseUnknown, type Tool } from "../../core/index.ts";
import { loadPeer } from "../peer.ts";
import { checkServer, type McpServers } from "./config.ts";
import { readMcpConfig } from "./config-file.ts";
import { Connection } from "./connection.ts";
import { TokenFile } from "./oauth/token-file.ts";
import { Offer } from "./offer.ts";

export interface McpTools {
  /** As the servers last listed them. An agent that has all of a server's tools follows its changes by itself. */
  readonly tools: readonly Tool[];
  /** Ends the connections, and stops the servers that were started. */
  close(): Promise<void>;
}

export interface ConnectMcpOptions {
  /** Where sign-ins are kept. The default is ~/.glassloop/mcp-tokens.json. */
  readonly tokenFile?: string;
}

/** Connects to the servers, or to those of an `mcpServers` file. If one fails, none is left running. */
export async function connectMcp(servers: McpServers | string, options: ConnectMcpOptions = {}): Promise<McpTools> {
  refuseUnknown(options, { tokenFile: 1 }, "connectMcp()");
  const all = typeof servers === "string" ? readMcpConfig(servers) : servers;
  const enabled = Object.entries(all).filter(([, { disabled }]) => !disabled);
  for (const [name, config] of enabled) checkServer(name, config);
  const sdk = await loadPeer(import("@modelcontextprotocol/client"), "Using MCP tools", "@modelcontextprotocol/client");
  const tokens = new TokenFile(options.tokenFile);
  const connections = enabled.map(([name, config]) => new Connection(sdk, name, config, tokens));
  const close = async (): Promise<void> => {
    await Promise.all(connections.map((each) => each.close()));
  };
  try {
    await Promise.all(connections.map((each) => each.list()));
    const owners = new Map<string, string>();
    const offers = connections.map((each) => new Offer(each, owners));
    return {
      get tools(): readonly Tool[] {
        return offers.flatMap(({ tools }) => tools);
      },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
