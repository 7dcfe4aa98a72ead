import { once } from "node:events";
import { WebSocket } from "ws";
import type { Client, Raw } from "./server.test-kit.ts";

export interface Leads {
  /** Tried as each path's `{id}`. */
  readonly ids: readonly string[];
  /** Tried as the query parameter or body member of the same name. */
  readonly values: Readonly<Record<string, unknown>>;
}

/** Gives all that the caller is sent by every route in the server's own list that has one of these methods. */
export async function crawl(client: Client, methods: readonly string[], { ids, values }: Leads): Promise<string> {
  const paths: Record<string, Raw> = (await client.get("/openapi.json")).body.paths;
  let seen = "";
  for (const method of methods) {
    for (const [path, { [method]: operation }] of Object.entries(paths)) {
      if (!operation) continue;
      const streams = "text/event-stream" in (operation.responses[200]?.content ?? {});
      const addresses = (path.includes("{id}") ? ids : [""]).map((id) =>
        path.replace("{id}", id).replace(/\{\w+\}/g, "1"),
      );
      const statuses = new Set<number>();
      for (const address of addresses) {
        for (const { query, body } of variantsOf(operation, values)) {
          for (const accept of streams ? ["application/json", "text/event-stream"] : ["application/json"]) {
            const reply = await client.request(method.toUpperCase(), address + query, body, { accept });
            statuses.add(reply.status);
            seen += JSON.stringify([...reply.headers]) + (await reply.text());
          }
        }
      }
      if (statuses.size === 1 && statuses.has(400)) throw new Error(`Give the crawl what ${method} ${path} needs.`);
    }
  }
  return seen;
}

/** A request with only what is required, and one for each optional parameter or member that there is a value for. */
function variantsOf({ parameters, requestBody }: Raw, values: Leads["values"]): { query: string; body?: object }[] {
  const { properties = {}, required = [] } = requestBody?.content["application/json"].schema ?? {};
  const bodyWith = (...names: string[]) =>
    requestBody && Object.fromEntries([...required, ...names].map((name) => [name, values[name]]));
  const members = Object.keys(properties).filter((name) => name in values && !required.includes(name));
  const inQuery = parameters.filter((each: Raw) => each.in === "query" && each.name in values);
  return [
    { query: "", body: bodyWith() },
    ...members.map((name) => ({ query: "", body: bodyWith(name) })),
    ...inQuery.map(({ name }: Raw) => ({ query: `?${name}=${values[name]}`, body: bodyWith() })),
  ];
}

/** Sends each message in turn on one socket, and gives all that came back. */
export async function overSocket(url: string, key: string, messages: readonly object[]): Promise<string> {
  const socket = new WebSocket(`${url.replace("http", "ws")}/chat`, { headers: { authorization: `Bearer ${key}` } });
  let seen = "";
  socket.on("message", (data) => {
    seen += data;
    if (["done", "error"].includes(JSON.parse(String(data)).type)) socket.emit("answered");
  });
  await once(socket, "open");
  for (const message of messages) {
    socket.send(JSON.stringify(message));
    await once(socket, "answered");
  }
  socket.close();
  return seen;
}
