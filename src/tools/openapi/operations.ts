import { createHash } from "node:crypto";
import type { JsonObject, JsonSchema } from "../../core/index.ts";
import { type BodyForm, bodyFormOf, JSON_TYPE } from "./body.ts";
import { type ApiDocument, listOr, objectOr, resolved, textOr, Unusable } from "./document.ts";
import { type Schemas, shortened } from "./schemas.ts";
import type { Style } from "./styles.ts";

/** An operation as the document lists it. */
export interface Listed {
  readonly name: string;
  /** In capitals. */
  readonly method: string;
  readonly path: string;
  readonly item: JsonObject;
  readonly definition: JsonObject;
}

export interface Parameter extends Style {
  readonly name: string;
  readonly place: string;
  /** What the model calls it. */
  readonly argument: string;
  readonly allowReserved: boolean;
}

export interface Operation extends Listed {
  readonly description: string;
  readonly input: JsonSchema;
  readonly parameters: readonly Parameter[];
  readonly body?: BodyForm;
  /** The header that lets the server recognise a repeated request, if it has one. */
  readonly idempotencyHeader?: string;
  readonly accept: string;
  /** The headers that its replies are documented to have. */
  readonly replyHeaders: readonly string[];
}

export const METHODS = ["GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE"];
const PLACES = ["path", "query", "header", "cookie"];
const LONGEST_NAME = 64;
const LONGEST_DESCRIPTION = 1_000;
const IDEMPOTENCY = /^(x-)?idempotency-key$/i;
/** These frame the request, or would turn it into another operation. */
const NOT_THE_MODELS =
  /^(accept(-encoding)?|authorization|connection|content-(length|type)|cookie|host|transfer-encoding|x-(http-)?method(-override)?)$/i;

export function listOperations(document: ApiDocument, onUnusable: (what: string, why: string) => void): Listed[] {
  const listed = Object.entries(objectOr(document.root.paths)).flatMap(([path, value]) => {
    if (path.startsWith("x-")) return [];
    try {
      const item = resolved(document, value);
      return METHODS.map((method) => method.toLowerCase())
        .filter((method) => item[method])
        .map((method) => {
          const definition = objectOr(item[method]);
          const name = wordsOf(textOr(definition.operationId)) || wordsOf(`${method} ${path}`);
          return { name, method: method.toUpperCase(), path, item, definition };
        });
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      onUnusable(path, error.message);
      return [];
    }
  });
  const counts = new Map<string, number>();
  for (const { name } of listed) counts.set(name, (counts.get(name) ?? 0) + 1);
  // Not numbered in order, or a name and the approvals given for it could pass to another operation.
  return listed.map((each) => {
    if (counts.get(each.name) === 1 && each.name.length <= LONGEST_NAME) return each;
    const mark = createHash("sha256").update(`${each.method} ${each.path}`).digest("hex").slice(0, 6);
    return { ...each, name: `${each.name.slice(0, LONGEST_NAME - mark.length - 1)}_${mark}` };
  });
}

function wordsOf(text: string): string {
  return (text.match(/[\p{L}\p{N}_-]+/gu) ?? []).join("_");
}

/** `isSupplied` says which parameters the developer fills, so that the model is not asked for them. */
export function readOperation(
  document: ApiDocument,
  schemas: Schemas,
  listed: Listed,
  isSupplied: (place: string, name: string) => boolean,
): Operation {
  const { definition } = listed;
  const body = bodyFormOf(document, schemas, definition.requestBody);
  const declared = declaredParameters(document, listed);
  const idempotency = declared.find((each) => each.in === "header" && IDEMPOTENCY.test(textOr(each.name)));
  const properties = new Map<string, JsonObject>();
  const required: string[] = [];
  const parameters = declared.flatMap((each): Parameter[] => {
    const [name, place] = [textOr(each.name), textOr(each.in)];
    if (each === idempotency || isSupplied(place, name) || (place === "header" && NOT_THE_MODELS.test(name))) return [];
    // Some providers refuse a tool whose arguments have any other characters.
    let argument = (name.match(/[\w.-]+/g) ?? [place]).join("_").slice(0, LONGEST_NAME - 10);
    while (properties.has(argument) || (body && argument === "body")) argument += `_${place}`;
    const [mediaType = "", media] = Object.entries(objectOr(each.content))[0] ?? [];
    const schema = objectOr(each.schema ?? objectOr(media).schema);
    const description = [!/^[\w.-]+$/.test(name) && `${name}.`, textOr(each.description)].filter(Boolean).join(" ");
    properties.set(argument, { ...schema, ...(description && { description }) });
    if (each.required === true || place === "path") required.push(argument);
    const style = textOr(each.style) || (place === "query" || place === "cookie" ? "form" : "simple");
    const how = { style, explode: Boolean(each.explode ?? style === "form"), asJson: JSON_TYPE.test(mediaType) };
    return [{ name, place, argument, allowReserved: each.allowReserved === true, ...how }];
  });
  if (body) properties.set("body", body.schema);
  if (body?.required) required.push("body");
  const whole = { type: "object", properties: Object.fromEntries(properties), required, additionalProperties: false };
  return {
    ...listed,
    description: descriptionOf(listed),
    input: schemas.standalone(whole),
    parameters,
    body,
    idempotencyHeader: idempotency && textOr(idempotency.name).toLowerCase(),
    ...repliesOf(document, definition),
  };
}

/** The path's come first, whether or not they are declared. The operation's own replace those of its path. */
function declaredParameters(document: ApiDocument, { path, item, definition }: Listed): JsonObject[] {
  const inPath = Array.from(path.matchAll(/\{([^{}]+)\}/g), ([, name = ""]) => name);
  const implied = inPath.map((name): JsonObject => ({ name, in: "path", schema: { type: "string" } }));
  const stated = [...listOr(item.parameters), ...listOr(definition.parameters)]
    .map((each) => resolved(document, each))
    .filter((each) => each.in !== "path" || inPath.includes(textOr(each.name)));
  const odd = stated.find((each) => !textOr(each.name) || !PLACES.includes(textOr(each.in)));
  if (odd) throw new Unusable(`its parameter "${textOr(odd.name)}" needs a name, and an "in" of ${PLACES.join(", ")}`);
  return [...new Map([...implied, ...stated].map((each) => [`${each.in} ${each.name}`, each])).values()];
}

function descriptionOf({ method, path, item, definition }: Listed): string {
  const said = new Set([definition.summary ?? item.summary, definition.description].map(textOr).filter(Boolean));
  const words = shortened([...said].join("\n"), LONGEST_DESCRIPTION);
  return [definition.deprecated === true && "Deprecated.", words, `(${method} ${path})`].filter(Boolean).join(" ");
}

function repliesOf(document: ApiDocument, { responses }: JsonObject): Pick<Operation, "accept" | "replyHeaders"> {
  const replies = Object.entries(objectOr(responses)).flatMap(([status, reply]) => {
    try {
      return status.startsWith("2") ? [resolved(document, reply)] : [];
    } catch {
      // A reply can be read without its description.
      return [];
    }
  });
  const types = replies
    .flatMap(({ content }) => Object.keys(objectOr(content)))
    .filter((type) => /^[ -~]+$/.test(type));
  const wanted = types.find((type) => JSON_TYPE.test(type)) ?? types[0] ?? "application/json";
  const replyHeaders = replies.flatMap(({ headers }) => Object.keys(objectOr(headers)));
  return { accept: `${wanted}, */*;q=0.5`, replyHeaders: replyHeaders.map((name) => name.toLowerCase()) };
}
