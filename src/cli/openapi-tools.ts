import { type Tool, UsageError } from "../core/index.ts";
import { warn } from "./terminal/output.ts";

const NAMED = /^([A-Za-z]\w*)=(.+)$/;

/**
 * The tools of each `--openapi [NAME=]FILE`. The user chooses the variables' names, and the document does not, so a
 * document cannot ask for a key that was meant for another.
 */
export async function readOpenapi(values: readonly string[] = []): Promise<Tool[]> {
  if (values.length === 0) return [];
  const apis = values.map((value) => {
    const [, name, file = value] = NAMED.exec(value) ?? [];
    return { file, prefix: name && `${name}__`, variables: name ? `OPENAPI_${name.toUpperCase()}` : "OPENAPI" };
  });
  if (new Set(apis.map(({ variables }) => variables)).size < apis.length) {
    throw new UsageError("Give each API a name of its own, as in --openapi shop=shop.yaml, to keep their keys apart.");
  }
  const { openapiTools } = await import("../tools/openapi/index.ts");
  const lists = apis.map(async ({ file, prefix, variables }) => {
    const inOurTerms = (message: string): string =>
      message.replaceAll("`baseURL`", `${variables}_URL`).replaceAll("`credentials`", `${variables}_KEY`);
    const key = process.env[`${variables}_KEY`]?.trim() || undefined;
    const baseURL = process.env[`${variables}_URL`]?.trim() || undefined;
    const credentials = key?.startsWith("{") ? keysIn(key, `${variables}_KEY`) : key;
    try {
      return await openapiTools(file, { prefix, baseURL, credentials, onWarning: (each) => warn(inOurTerms(each)) });
    } catch (error) {
      throw error instanceof UsageError ? new UsageError(inOurTerms(error.message)) : error;
    }
  });
  return (await Promise.all(lists)).flat();
}

function keysIn(json: string, variable: string): Record<string, string> {
  try {
    return JSON.parse(json);
  } catch {
    // The parser's own message would quote the keys.
    throw new UsageError(`${variable} must be a key, or JSON such as {"scheme": "key"}.`);
  }
}
