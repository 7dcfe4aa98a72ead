import { unescape as decoded } from "node:querystring";
import { type Json, type JsonObject, leavesOf, ToolError } from "../../core/index.ts";
import { type EncodedBody, encodeBody } from "./body.ts";
import type { Listed, Operation, Parameter } from "./operations.ts";
import { joinPairs, type Pair, styledPairs, styledText } from "./styles.ts";

/** An operation, and what the rest of its API means for it. */
export interface Route {
  readonly operation: Operation;
  readonly base: URL;
  /** All of the document's operations, also those that are not offered. */
  readonly others: readonly Listed[];
  /** The path parameters that may hold a slash. */
  readonly allowSlashes: readonly string[];
  isSupplied(place: string, name: string): boolean;
}

/** A request without its credentials, and so fit to be shown. */
export interface ApiRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly cookies: readonly Pair[];
  readonly body?: EncodedBody;
}

const VARIABLE = /\{([^{}]+)\}/g;
const LONGEST_PATH = 2_000;
/** Of the reserved characters, those that cannot end the value or change its meaning. */
const HARMLESS_RESERVED = /%(?:24|2C|2F|3A|3F|40|5B|5D)/g;

/** Throws a `ToolError` that says which argument to mend. */
export function requestFor(route: Route, input: JsonObject): ApiRequest {
  const { method, parameters, body: form, input: schema } = route.operation;
  const given = (place: string): (readonly [Parameter, Json])[] =>
    parameters.flatMap((each) => {
      const value = Object.hasOwn(input, each.argument) ? input[each.argument] : undefined;
      return each.place === place && value !== undefined && value !== null ? [[each, value] as const] : [];
    });
  const pairsIn = (place: string): Pair[] => given(place).flatMap(([each, value]) => pairsOf(route, each, value));
  const [path = "", fixedQuery] = route.operation.path.replace(/#.*/, "").split("?");
  const url = new URL(route.base);
  url.pathname = `${url.pathname.replace(/\/$/, "")}/${filledPath(route, path, given("path")).replace(/^\//, "")}`;
  url.search = [route.base.search.slice(1), fixedQuery, joinPairs(pairsIn("query"))].filter(Boolean).join("&");
  const headers = given("header").map(([each, value]) => {
    const text = styledText(each.name, value, each, String);
    if (!/^[ -~]*$/.test(text)) throw new ToolError(`${each.argument} is a header, so it takes only plain ASCII.`);
    return [each.name.toLowerCase(), text];
  });
  const body = form && input.body !== undefined ? encodeBody(form, input.body, schema) : undefined;
  return { method, url, headers: Object.fromEntries(headers), cookies: pairsIn("cookie"), body };
}

function pairsOf({ operation, isSupplied }: Route, parameter: Parameter, value: Json): Pair[] {
  const { name, place, argument, allowReserved } = parameter;
  const encode = (text: string): string =>
    allowReserved ? encodeURIComponent(text).replace(HARMLESS_RESERVED, decodeURIComponent) : encodeURIComponent(text);
  const pairs = styledPairs(name, value, parameter, encode);
  // An object's keys become names of their own. Some frameworks take `_method` for the request's method.
  const isTaken = (key: string): boolean =>
    key === "_method" ||
    isSupplied(place, key) ||
    operation.parameters.some((it) => it.place === place && it.name === key);
  const [taken] = pairs.find(([key]) => key !== name && isTaken(key)) ?? [];
  if (taken !== undefined) throw new ToolError(`${argument} cannot have the key "${taken}".`);
  return pairs;
}

/** Escaping is not enough to keep a value in its place, because many servers decode a path before they route it. */
function filledPath(route: Route, template: string, values: readonly (readonly [Parameter, Json])[]): string {
  const path = template.replace(VARIABLE, (_whole, name: string) => {
    const [parameter, value = ""] = values.find(([each]) => each.name === name) ?? [];
    const text = parameter ? styledText(name, value, parameter, encodeURIComponent) : "";
    const refuse = (what: string): ToolError =>
      new ToolError(`${parameter?.argument ?? name} is part of the path ${template}, so it cannot ${what}.`);
    const steps = decoded(decoded(text)).split(/[/\\]/);
    if (steps.length > 1 && !route.allowSlashes.includes(name)) throw refuse("hold a slash");
    const isBlank = [...leavesOf(value)].every((leaf) => leaf.text.trim() === "") && typeof value !== "boolean";
    if (isBlank || steps.some((step) => /^\.{0,2}(;|$)/.test(step) && parameter?.style !== "matrix")) {
      throw refuse('be empty, "." or ".."');
    }
    if (text.length > LONGEST_PATH || /\p{Cc}/u.test(steps.join("")))
      throw refuse("be so long, or hold a control character");
    return text;
  });
  const { method } = route.operation;
  const rival = route.others.find((other) => other.method === method && isCloser(other.path, template, decoded(path)));
  if (!rival || values.length === 0) return path;
  throw new ToolError(`With these arguments the path would be that of another operation, ${method} ${rival.path}.`);
}

/** Whether a server would route `path` to `other`: /users/me wins over /users/{id}. */
function isCloser(other: string, own: string, path: string): boolean {
  const fixedLength = (template: string): number => template.replace(VARIABLE, "").length;
  if (fixedLength(other) <= fixedLength(own)) return false;
  const [wanted, steps] = [other, path].map((each) => each.toLowerCase().split("/")) as [string[], string[]];
  return wanted.length === steps.length && wanted.every((step, at) => fits(step, steps[at] ?? ""));
}

function fits(template: string, step: string): boolean {
  const [first = "", ...rest] = template.split(/\{[^{}]+\}/);
  const last = rest.pop();
  if (last === undefined) return step === first;
  return step.startsWith(first) && step.endsWith(last) && rest.every((piece) => step.includes(piece));
}

/** The request as an approver is shown it. */
export function describeRequest({ method, url, headers, cookies, body }: ApiRequest, form?: Json): string {
  const lines = [
    `${method} ${url.href}`,
    ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`),
    ...(cookies.length > 0 ? [`cookie: ${joinPairs(cookies, "; ")}`] : []),
  ];
  if (!body) return lines.join("\n");
  const [type = ""] = body.contentType.split(";");
  const shown = JSON.stringify(
    form,
    (key, value) => (key === "base64" && String(value).length > 200 ? `(${value.length} characters)` : value),
    2,
  );
  return [...lines, `content-type: ${type}`, "", typeof form === "string" ? form : shown].join("\n");
}
