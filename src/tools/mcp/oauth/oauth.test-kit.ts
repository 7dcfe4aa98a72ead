import { createHash, randomUUID } from "node:crypto";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { listen } from "../http.test-kit.ts";

export interface Guarded {
  readonly url: string;
  readonly state: {
    access?: string;
    refresh?: string;
    refreshes: number;
    orders: number;
    outage?: boolean;
    lacks?: string;
  };
}

/** An MCP server behind an authorisation server that wants PKCE and the resource, and takes each refresh token once. */
export async function guardedShop(): Promise<Guarded> {
  const state: Guarded["state"] = { refreshes: 0, orders: 0 };
  let asked = new URLSearchParams();
  const authority = await listen(async (request) => {
    const { origin, pathname, searchParams } = new URL(request.url);
    if (pathname === "/register") return Response.json({ ...((await request.json()) as object), client_id: "c1" });
    if (pathname === "/authorize") {
      asked = searchParams;
      return Response.redirect(`${asked.get("redirect_uri")}?code=code-1&state=${asked.get("state")}`, 302);
    }
    if (pathname !== "/token") {
      return Response.json({
        issuer: origin,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        registration_endpoint: `${origin}/register`,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      });
    }
    if (state.outage) return new Response("Down", { status: 503 });
    const form = Object.fromEntries(new URLSearchParams(await request.text()));
    const challenge = createHash("sha256")
      .update(form.code_verifier ?? "")
      .digest("base64url");
    const isRefresh = form.grant_type === "refresh_token";
    const isGood = isRefresh ? form.refresh_token === state.refresh : challenge === asked.get("code_challenge");
    if (!isGood || form.resource !== url) return Response.json({ error: "invalid_grant" }, { status: 400 });
    Object.assign(state, {
      access: randomUUID(),
      refresh: randomUUID(),
      refreshes: state.refreshes + Number(isRefresh),
    });
    return Response.json({ token_type: "Bearer", access_token: state.access, refresh_token: state.refresh });
  });
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "shop", version: "1" });
    server.registerTool("order", {}, () => ({
      content: [{ type: "text", text: `${++state.orders} by ${state.access}` }],
    }));
    return server;
  });
  const { url } = await listen((request) => {
    const { origin, pathname } = new URL(request.url);
    if (pathname === "/about") {
      return Response.json({ resource: `${origin}/mcp`, authorization_servers: [new URL(authority.url).origin] });
    }
    const refuse = (status: number, challenge: string): Response =>
      new Response(null, { status, headers: { "www-authenticate": `Bearer ${challenge}` } });
    if (request.headers.get("authorization") !== `Bearer ${state.access}`) {
      return refuse(401, `resource_metadata="${origin}/about"`);
    }
    return state.lacks ? refuse(403, `error="insufficient_scope", scope="${state.lacks}"`) : handler.fetch(request);
  });
  return { url, state };
}
