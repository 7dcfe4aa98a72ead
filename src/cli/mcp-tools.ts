import type { McpServers } from "../tools/mcp/config.ts";
import type { McpTools } from "../tools/mcp/index.ts";
import { envFor } from "./env-file.ts";
import { readText } from "./read-input.ts";
import { warn } from "./terminal/output.ts";

/** Connects to the servers in the file that `--mcp` names. Without one, no MCP code is loaded. */
export async function openMcp(file: string | undefined): Promise<McpTools | undefined> {
  if (file === undefined) return undefined;
  const [{ connectMcp }, servers] = await Promise.all([import("../tools/mcp/index.ts"), readServers(file)]);
  const mcp = await connectMcp(servers).catch((error: Error) => {
    error.message = error.message.replace(/--mcp FILE\.$/, () => `--mcp ${file}`);
    throw error;
  });
  if (mcp.tools.length === 0) warn(`the servers in ${file} offer no tools.`);
  return mcp;
}

export async function readServers(file: string): Promise<McpServers> {
  const [{ parseMcpConfig }, { protectPath }] = await Promise.all([
    import("../tools/mcp/config-file.ts"),
    import("../tools/builtin/files/protected-paths.ts"),
  ]);
  // It holds keys, and names programs that the next command will start.
  protectPath(file, "hidden");
  return parseMcpConfig(await readText(file), file, { envFor, onWarning: warn });
}
