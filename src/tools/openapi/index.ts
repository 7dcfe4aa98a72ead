import type { Tool } from "../../core/index.ts";
import type { OpenapiOptions } from "./tools.ts";

export type { OpenapiOptions };

/** A tool for each operation of an OpenAPI 3.0 or 3.1 document: a path, an http(s) address, or the document itself. */
export async function openapiTools(spec: string | URL | object, options: OpenapiOptions = {}): Promise<Tool[]> {
  const [{ loadDocument }, { toolsFor }] = await Promise.all([import("./document.ts"), import("./tools.ts")]);
  return toolsFor(await loadDocument(spec), options);
}
