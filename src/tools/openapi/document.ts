import { createReadStream } from "node:fs";
import { unescape as decoded } from "node:querystring";
import { fileURLToPath } from "node:url";
import { type ParseError, parse as parseJson } from "jsonc-parser";
import { decodeFile } from "../../core/decode.ts";
import { isJsonObject, type Json, type JsonObject, UsageError } from "../../core/index.ts";
import { ACCEPT_ENCODING, readAtMost, readBody, redirectTarget, sendRequest } from "../../http/index.ts";
import { protectPath } from "../builtin/files/protected-paths.ts";
import { causeOf } from "../builtin/web/http.ts";

export interface ApiDocument {
  /** What errors call it. */
  readonly name: string;
  /** Where it was fetched, which a relative server address starts from. */
  readonly url?: URL;
  readonly root: JsonObject;
}

/** A part of the document that no tool can be made of. The other operations are still of use. */
export class Unusable extends Error {}

const LARGEST_BYTES = 50_000_000;
const LARGEST_ALIASED_SIZE = 500_000_000;
const DOWNLOAD_MS = 60_000;

/** From a path, an http(s) address, or the document itself. */
export async function loadDocument(spec: string | URL | object): Promise<ApiDocument> {
  const isSource = typeof spec === "string" || spec instanceof URL;
  const url = isSource && /^https?:\/\//i.test(String(spec)) && URL.canParse(String(spec)) ? new URL(spec) : undefined;
  const name = url ? url.origin + url.pathname : isSource ? String(spec) : "the OpenAPI document";
  let root: Json;
  try {
    root = isSource
      ? await parse(decodeFile(name, await bytesOf(url ?? spec, url !== undefined)))
      : JSON.parse(JSON.stringify(spec ?? null));
  } catch (cause) {
    if (cause instanceof UsageError) throw cause;
    throw new UsageError(`Cannot read ${name}: ${causeOf(cause).split("\n")[0]}`, "invalid", { cause });
  }
  const { openapi, swagger } = objectOr(root);
  if (swagger)
    throw new UsageError(`Cannot use ${name}: it is Swagger 2. Convert it, as \`npx swagger2openapi\` does.`);
  // YAML reads an unquoted 3.0 as the number 3.
  if (!/^3(\.[01](\..*)?)?$/.test(String(openapi))) {
    const found = openapi === undefined ? 'it has no "openapi" field' : `its version is ${openapi}`;
    throw new UsageError(`Cannot use ${name}: ${found}, and OpenAPI 3.0 or 3.1 is needed.`);
  }
  return { name, url, root: objectOr(root) };
}

async function bytesOf(source: string | URL, isRemote: boolean): Promise<Buffer> {
  const reading = isRemote ? download(new URL(source)) : readAtMost(createReadStream(source), LARGEST_BYTES);
  const { bytes, cut } = await reading;
  if (cut) throw new Error(`it is larger than ${LARGEST_BYTES / 1e6} MB.`);
  // It says where the credentials are sent.
  if (typeof source === "string") protectPath(source, "read-only");
  else if (!isRemote) protectPath(fileURLToPath(source), "read-only");
  return bytes;
}

async function download(url: URL): ReturnType<typeof readBody> {
  const headers = { "accept-encoding": ACCEPT_ENCODING };
  const response = await sendRequest(url, { headers, signal: AbortSignal.timeout(DOWNLOAD_MS) });
  if (response.status === 200) return readBody(response, LARGEST_BYTES);
  response.body.destroy();
  const target = redirectTarget(response, url);
  throw new Error(target ? `it has moved to ${target.origin}${target.pathname}.` : `HTTP ${response.status}.`);
}

async function parse(text: string): Promise<Json> {
  if (text.trim() === "") throw new Error("it is empty.");
  const mistake = (what: string, offset: number): Error => {
    const before = text.slice(0, offset).split("\n");
    const from = JSON.stringify(/.{0,40}/.exec(text.slice(offset))?.[0]);
    return new Error(`${what} at line ${before.length}, from ${from}.`);
  };
  if (/^\s*[{/]/.test(text)) {
    const errors: ParseError[] = [];
    const value = parseJson(text, errors, { allowTrailingComma: true });
    if (errors[0]) throw mistake("it is not valid JSON", errors[0].offset);
    return value;
  }
  const [{ parseDocument }, { aliasedSize }] = await Promise.all([import("yaml"), import("../yaml-size.ts")]);
  const document = parseDocument(text, { merge: true, uniqueKeys: false, prettyErrors: false, logLevel: "silent" });
  const [error] = document.errors;
  if (error) throw mistake(`it is not valid YAML (${error.message})`, error.pos[0]);
  if (aliasedSize(document.contents) > LARGEST_ALIASED_SIZE) {
    throw new Error("written out, its aliases would be too large, or endless.");
  }
  return document.toJS({ maxAliasCount: -1 });
}

export function objectOr(value: unknown): JsonObject {
  return isJsonObject(value) ? value : {};
}

export function listOr(value: unknown): readonly Json[] {
  return Array.isArray(value) ? value : [];
}

export function textOr(value: unknown): string {
  return typeof value === "string" ? value.trim() : "";
}

/** What one reference points at. Nothing outside the document is ever read or fetched. */
export function target({ root }: ApiDocument, reference: string): Json {
  if (!reference.startsWith("#/")) {
    throw new Unusable(`it refers to ${reference}, outside the document. Bundle the document into one file first`);
  }
  let node: Json | undefined = root;
  for (const step of reference.slice(2).split("/")) {
    const key = decoded(step).replaceAll("~1", "/").replaceAll("~0", "~");
    node = typeof node === "object" && node && Object.hasOwn(node, key) ? Reflect.get(node, key) : undefined;
  }
  if (node === undefined) throw new Unusable(`it refers to ${reference}, which does not exist`);
  return node;
}

/** An object with its `$ref` followed. What stands beside the reference wins. */
export function resolved(document: ApiDocument, value: unknown): JsonObject {
  const followed = new Set<string>();
  let node = objectOr(value);
  while (typeof node.$ref === "string") {
    const { $ref, ...beside } = node;
    if (followed.has($ref)) throw new Unusable(`${$ref} refers to itself`);
    followed.add($ref);
    node = { ...objectOr(target(document, $ref)), ...beside };
  }
  return node;
}
