import { type JsonObject, type RunContext, ToolError, UsageError } from "../../core/index.ts";
import { type ApiDocument, listOr, objectOr, resolved, textOr } from "./document.ts";
import type { Pair } from "./styles.ts";

/** A value, or a function that gives it for each call, as from the run's `locals`. */
export type PerRun<Value> = Value | ((run: RunContext) => Value | undefined | Promise<Value | undefined>);

/** A key, a token or "user:password". An object gives one for each security scheme, by the document's names. */
export type Credentials = string | Readonly<Record<string, string | undefined>>;

export interface Access {
  readonly credentials?: PerRun<Credentials>;
  /** Sent with every request, and never shown to the model. */
  readonly headers?: Readonly<Record<string, PerRun<string>>>;
}

/** What proves who is calling, for one request. */
export interface Proof {
  readonly headers: Readonly<Record<string, string>>;
  /** Their values are encoded. */
  readonly query: readonly Pair[];
  readonly cookies: readonly Pair[];
  readonly secrets: readonly string[];
  /** The schemes that the operation asks for, when nothing was given for them. */
  readonly lacking?: string;
}

const HEADER_VALUE = /^[ -~]*$/;
const SECRET_HEADER = /auth|key|token|secret|cookie|session|signature/i;

/** A document's security schemes, and what the developer gave for them. */
export class Security {
  readonly #document: ApiDocument;
  readonly #access: Access;
  readonly #schemes: ReadonlyMap<string, JsonObject>;

  constructor(document: ApiDocument, access: Access) {
    const declared = Object.entries(objectOr(objectOr(document.root.components).securitySchemes));
    this.#document = document;
    this.#access = access;
    this.#schemes = new Map(declared.map(([name, scheme]) => [name, resolved(document, scheme)]));
    if (typeof access.credentials === "object") this.#checkNames(access.credentials);
  }

  get isGiven(): boolean {
    return Boolean(this.#access.credentials) || Object.keys(this.#access.headers ?? {}).length > 0;
  }

  /** Whether a parameter is a credential or one of the developer's headers. */
  supplies(place: string, name: string): boolean {
    const isIt = (other: unknown): boolean => textOr(other).toLowerCase() === name.toLowerCase();
    if (place === "header" && Object.keys(this.#access.headers ?? {}).some(isIt)) return true;
    return [...this.#schemes.values()].some((scheme) => scheme.in === place && isIt(scheme.name));
  }

  async proofFor({ security = this.#document.root.security }: JsonObject, run: RunContext): Promise<Proof> {
    const given = await forRun(this.#access.credentials, run);
    if (typeof given === "object") this.#checkNames(given);
    // Many documents declare a scheme and never say that it applies, or declare none.
    const unstated = this.#schemes.size > 0 ? [...this.#schemes.keys()].map((name) => [name]) : [["bearer"]];
    const stated = listOr(security).map((each) => Object.keys(objectOr(each)));
    const ways = security === undefined ? unstated : stated.filter((names) => names.length > 0);
    const valueFor = (name: string): string => String((typeof given === "object" ? given[name] : given) ?? "").trim();
    const chosen = ways.find((names) => names.every(valueFor) && (typeof given === "object" || names.length === 1));
    const headers: Record<string, string> = {};
    const [query, cookies, secrets]: [Pair[], Pair[], string[]] = [[], [], []];
    for (const name of chosen ?? []) {
      const value = valueFor(name);
      const scheme = this.#schemes.get(name) ?? {};
      secrets.push(value);
      if (scheme.type !== "apiKey") headers.authorization = authorization(textOr(scheme.scheme), value, secrets);
      else if (scheme.in === "query") query.push([textOr(scheme.name), encodeURIComponent(value)]);
      else if (scheme.in === "cookie")
        cookies.push([textOr(scheme.name), value.replace(/[^!-~]|;/gu, encodeURIComponent)]);
      else headers[textOr(scheme.name).toLowerCase()] = value;
    }
    for (const [name, each] of Object.entries(this.#access.headers ?? {})) {
      const value = (await forRun(each, run))?.trim();
      if (value) headers[name.toLowerCase()] = value;
      if (value && SECRET_HEADER.test(name)) secrets.push(value, value.slice(value.lastIndexOf(" ") + 1));
    }
    const [bad] = Object.entries(headers).find(([, value]) => !HEADER_VALUE.test(value)) ?? [];
    if (bad) throw new ToolError(`What is set up for the header ${bad} holds a character that a header cannot.`);
    const lacking = chosen || headers.authorization ? "" : ways.map((names) => names.join(" and ")).join(", or ");
    return { headers, query, cookies, secrets, lacking: lacking || undefined };
  }

  #checkNames(given: object): void {
    if (Object.keys(given).every((name) => this.#schemes.has(name))) return;
    // The name that was given is not repeated, in case it is the key itself.
    const names = [...this.#schemes.keys()].join(", ") || "none, so give the key as text or in `headers`";
    throw new UsageError(`\`credentials\` takes the security schemes of ${this.#document.name}, which are: ${names}.`);
  }
}

async function forRun<Value>(given: PerRun<Value> | undefined, run: RunContext): Promise<Value | undefined> {
  const { runId, threadId, userId, context, locals } = run;
  if (typeof given !== "function") return given;
  return (await (given as (run: RunContext) => Value)({ runId, threadId, userId, context, locals })) ?? undefined;
}

function authorization(scheme: string, value: string, secrets: string[]): string {
  if (scheme.toLowerCase() !== "basic") {
    const token = value.replace(/^Bearer +/i, "");
    secrets.push(token);
    return `${/^(bearer)?$/i.test(scheme) ? "Bearer" : scheme} ${token}`;
  }
  // A key alone goes where the user's name does.
  const encoded = Buffer.from(value.includes(":") ? value : `${value}:`).toString("base64");
  secrets.push(encoded, value.slice(value.indexOf(":") + 1));
  return `Basic ${encoded}`;
}
