export { type ServeMcpOptions, serveMcp } from "../adapters/mcp-server/index.ts";
export type { McpServerConfig, McpServers, ToolOverrides } from "../tools/mcp/config.ts";
export { connectMcp, type McpTools } from "../tools/mcp/index.ts";
