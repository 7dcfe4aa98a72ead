import type * as Sdk from "@modelcontextprotocol/client";
import type { ToolOptions } from "../tool.ts";
import type { Connection } from "./connection.ts";
import { resultOf } from "./result.ts";

/** The two tools through which a model reads a server's resources, before the server's prefix and settings. */
export function resourceTools(server: Connection): ToolOptions<Record<string, unknown>>[] {
  // Resources may be as private as anything that the server's tools give, and those ask first.
  const approval = server.config.trustAnnotations === true ? undefined : "always";
  return [
    {
      name: "list_resources",
      description: `List the documents and data that ${server.name} offers.`,
      input: { type: "object", properties: {} },
      effect: "read",
      approval,
      run: (_input, { signal }) => server.read(signal, list),
    },
    {
      name: "read_resource",
      description: `Read a resource of ${server.name} by its URI.`,
      input: { type: "object", properties: { uri: { type: "string" } }, required: ["uri"] },
      // A server may fetch whatever a URI names.
      effect: "fetch",
      approval,
      address: ({ uri }) => String(uri),
      async run({ uri }, { signal }) {
        const { contents } = await server.read(signal, (client, options) =>
          client.readResource({ uri: String(uri) }, options),
        );
        return resultOf({ content: contents.map((resource) => ({ type: "resource", resource })) });
      },
    },
  ];
}

async function list(client: Sdk.Client, options: Sdk.RequestOptions): Promise<object[]> {
  const [{ resources }, { resourceTemplates }] = await Promise.all([
    client.listResources(undefined, options),
    // Many servers that have no templates do not know the method.
    client.listResourceTemplates(undefined, options).catch((error) => {
      if (error?.code === -32_601) return { resourceTemplates: [] };
      throw error;
    }),
  ]);
  return [
    ...resources.map(({ uri, name, description, mimeType }) => ({ uri, name, description, mimeType })),
    ...resourceTemplates.map(({ uriTemplate, name, description }) => ({ uriTemplate, name, description })),
  ];
}
