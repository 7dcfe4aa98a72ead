import { randomUUID } from "node:crypto";
import { isJsonObject, type Json, type JsonObject, type JsonSchema, ToolError } from "../../core/index.ts";
import { alternatives, alternativesFor, memberSchemas } from "../../core/json-schema.ts";
import { attachmentsOf } from "../attachments.ts";
import { type ApiDocument, objectOr, resolved, textOr } from "./document.ts";
import type { Schemas } from "./schemas.ts";
import { joinPairs, styledPairs } from "./styles.ts";

export interface BodyForm {
  readonly kind: "json" | "multipart" | "form" | "text" | "file";
  readonly mediaType: string;
  readonly required: boolean;
  /** In the document's dialect, with a file's description in place of each binary part. */
  readonly schema: JsonObject;
  readonly encoding: JsonObject;
  /** The parts of a multipart body that are files. */
  readonly files: readonly string[];
}

export interface EncodedBody {
  readonly contentType: string;
  readonly bytes: Buffer;
}

export const JSON_TYPE = /^[\w.-]+\/(?:[\w.*-]+\+)?json\b/i;
export const TEXT_TYPE =
  /^text\/|^[\w.-]+\/(?:[\w.-]+\+)?(?:xml|(?:x-)?yaml|(?:x-)?ndjson|jsonl|graphql|javascript)\b/i;
const BYTES = "application/octet-stream";

/** Of the forms that an operation takes, the first is the one that a model writes best. */
const KINDS: readonly (readonly [BodyForm["kind"], RegExp])[] = [
  ["json", JSON_TYPE],
  ["multipart", /^multipart\/form-data/i],
  ["form", /^application\/x-www-form-urlencoded/i],
  ["text", TEXT_TYPE],
  ["file", /^/],
];

const FILE: JsonObject = {
  type: "object",
  description: "A file, with its content as text or base64",
  properties: {
    name: { type: "string" },
    text: { type: "string" },
    base64: { type: "string" },
    mediaType: { type: "string" },
  },
  additionalProperties: false,
};

export function bodyFormOf(document: ApiDocument, schemas: Schemas, requestBody: unknown): BodyForm | undefined {
  const { content, required, description } = resolved(document, requestBody);
  const offered = Object.entries(objectOr(content));
  const [chosen] = KINDS.flatMap(([kind, pattern]) =>
    offered.filter(([type]) => pattern.test(type)).map(([type, media]) => ({ kind, type, media: objectOr(media) })),
  );
  if (!chosen) return undefined;
  const { type, media } = chosen;
  const flat = schemas.flat(media.schema);
  // Some generators write */* for JSON.
  const kind = type === "*/*" && media.schema && !isBinary(flat) ? "json" : chosen.kind;
  const mediaType = type.includes("*") ? (kind === "json" ? "application/json" : BYTES) : type;
  const form = { kind, mediaType, required: required === true, encoding: objectOr(media.encoding), files: [] };
  const said = textOr(description) ? { description } : {};
  if (kind === "file") return { ...form, schema: FILE };
  if (kind === "text") {
    const fields = Object.keys(objectOr(flat.properties)).join(", ");
    const words = `Sent as ${mediaType}${fields && `, with ${fields}`}. ${textOr(description)}`;
    return { ...form, schema: { type: "string", description: words } };
  }
  if (kind === "json") return { ...form, schema: { ...objectOr(media.schema), ...said } };
  const files = Object.entries(kind === "multipart" ? objectOr(flat.properties) : {}).flatMap(([name, value]) => {
    const part = schemas.flat(value);
    if (isBinary(part)) return [[name, FILE] as const];
    return isBinary(schemas.flat(part.items)) ? [[name, { type: "array", items: FILE }] as const] : [];
  });
  const properties = flat.properties && { ...objectOr(flat.properties), ...Object.fromEntries(files) };
  return { ...form, schema: { ...flat, ...said, type: "object", properties }, files: files.map(([name]) => name) };
}

function isBinary({ format, type, contentMediaType, contentEncoding }: JsonObject): boolean {
  return format === "binary" || type === "file" || (contentMediaType !== undefined && contentEncoding === undefined);
}

/** `input` is the tool's schema, which says where digits in quotes stand for a number. */
export function encodeBody(form: BodyForm, value: Json, input: JsonSchema): EncodedBody {
  const { kind, mediaType } = form;
  if (kind === "file") return fileOf(value, mediaType);
  if (kind === "multipart") return multipart(form, objectOr(value));
  const text =
    kind === "json"
      ? exactJson(value, [objectOr(input.properties).body], input)
      : kind === "form"
        ? urlEncoded(form, objectOr(value))
        : String(value);
  return { contentType: mediaType, bytes: Buffer.from(text) };
}

/** A 64-bit integer that was given as text is written as the number, with every digit. */
function exactJson(value: Json | undefined, schemas: readonly unknown[], root: JsonSchema): string {
  const options = alternatives(schemas, root);
  if (typeof value !== "object" || value === null) {
    const isLong = options.some(({ format, type }) => format === "int64" && [type].flat().includes("integer"));
    return isLong && typeof value === "string" && /^-?\d+$/.test(value) ? `${BigInt(value)}` : JSON.stringify(value);
  }
  const fitting = alternativesFor(value, options);
  const inArray = Array.isArray(value);
  const members = Object.entries(value).map(([key, each]) => {
    const json = exactJson(each, memberSchemas(fitting, key, inArray), root);
    return inArray ? json : `${JSON.stringify(key)}:${json}`;
  });
  return inArray ? `[${members.join(",")}]` : `{${members.join(",")}}`;
}

function urlEncoded({ encoding }: BodyForm, fields: JsonObject): string {
  const pairs = Object.entries(fields).flatMap(([name, value = null]) => {
    const { style, explode, contentType } = objectOr(encoding[name]);
    const isStyled = style !== undefined || explode !== undefined;
    const asJson = !isStyled && (isJsonObject(value) || JSON_TYPE.test(textOr(contentType)));
    const how = { style: textOr(style), explode: Boolean(explode ?? (style ?? "form") === "form"), asJson };
    return styledPairs(name, value, how, encodeURIComponent);
  });
  return joinPairs(pairs);
}

function multipart({ encoding, files }: BodyForm, fields: JsonObject): EncodedBody {
  const boundary = `glassloop-${randomUUID()}`;
  const quoted = (text: string): string => `"${text.replace(/["\\\r\n]/g, encodeURIComponent)}"`;
  const parts = Object.entries(fields).flatMap(([name, value]) => {
    const [listed = ""] = textOr(objectOr(encoding[name]).contentType).split(",");
    const declared = listed.includes("*") ? "" : listed;
    const isWhole = JSON_TYPE.test(declared) && !files.includes(name);
    return (isWhole ? [value] : [value].flat()).flatMap((item) => {
      const file = files.includes(name) ? fileOf(item, declared || BYTES) : undefined;
      const isJson = isWhole || (typeof item === "object" && item !== null);
      const type = file?.contentType ?? (declared || (isJson && "application/json"));
      const head = [
        `--${boundary}`,
        `Content-Disposition: form-data; name=${quoted(name)}${file ? `; filename=${quoted(file.name)}` : ""}`,
        ...(type ? [`Content-Type: ${type}`] : []),
      ];
      return [`${head.join("\r\n")}\r\n\r\n`, file?.bytes ?? (isJson ? JSON.stringify(item) : `${item ?? ""}`), "\r\n"];
    });
  });
  const bytes = Buffer.concat([...parts, `--${boundary}--\r\n`].map((each) => Buffer.from(each)));
  return { contentType: `multipart/form-data; boundary=${boundary}`, bytes };
}

function fileOf(value: Json | undefined, usualType: string): EncodedBody & { readonly name: string } {
  const { name, text, base64, mediaType } = objectOr(value);
  if ((text === undefined) === (base64 === undefined)) throw new ToolError('A file needs either "text" or "base64".');
  const given = { name: textOr(name) || "file", mediaType: textOr(mediaType) || usualType };
  try {
    const data = typeof text === "string" ? Buffer.from(text) : String(base64);
    const [file] = attachmentsOf([{ ...given, data }]) ?? [];
    return { name: given.name, contentType: file?.mediaType ?? BYTES, bytes: Buffer.from(file?.data ?? "", "base64") };
  } catch (cause) {
    const problem = `The file ${given.name} needs valid base64, a mediaType such as "image/png", and at most 20 MB.`;
    throw new ToolError(problem, { cause });
  }
}
