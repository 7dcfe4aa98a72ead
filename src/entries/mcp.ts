export { type ServeMcpOptions, serveMcp } from "../adapters/mcp-server/index.ts";
export type { McpServerConfig, McpServers, ToolOverrides } from "../tools/mcp/config.ts";
export { type ConnectMcpOptions, connectMcp, type McpTools } from "../tools/mcp/index.ts";
export { type SignInOptions, signInToMcp } from "../tools/mcp/oauth/sign-in.ts";
