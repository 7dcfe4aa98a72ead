import { createRemoteJWKSet, customFetch, errors, type FetchImplementation, type JWTPayload, jwtVerify } from "jose";
import { UsageError } from "../core/index.ts";
import { callerIdOf } from "../dispatch/callers.ts";
import { isLoopback, readBody, sendRequest } from "../http/index.ts";
import { checkIds } from "../runtime/input.ts";
import { digest } from "./digest.ts";
import { HttpError } from "./errors.ts";

export interface Caller {
  readonly userId: string;
  readonly role: "user" | "operator";
}

export interface ApiKey extends Caller {
  readonly key: string;
}

export interface JwtOptions {
  readonly jwksUrl: string;
  readonly issuer: string;
  readonly audience: string;
  /** The claim that lists roles: a name, or a path such as "realm_access.roles". The default is "roles". */
  readonly rolesClaim?: string;
  /** The role in it that makes an operator. The default is "operator". */
  readonly operatorRole?: string;
}

/** Keys, JWTs or both; or a function that knows your app's own sessions, and gives undefined for a stranger. */
export type AuthOptions =
  | { readonly keys?: readonly ApiKey[]; readonly jwt?: JwtOptions }
  | ((request: Request) => Caller | undefined | Promise<Caller | undefined>);

const KEY = /^[\w.~+/=-]{16,}$/;
const MAX_JWKS_BYTES = 1_000_000;
const CLOCK_TOLERANCE_SECONDS = 30;

/** The function that it gives rejects with `unauthorized` for a stranger. */
export function authenticator(auth: AuthOptions): (request: Request) => Promise<Caller> {
  const identify = typeof auth === "function" ? auth : bearerCheck(auth.keys ?? [], auth.jwt);
  return async (request) => {
    const caller = await identify(request);
    // An empty id would read as "no filter" further on.
    if (typeof caller?.userId !== "string" || caller.userId === "") {
      throw new HttpError("unauthorized", "Send a valid key or token as `Authorization: Bearer …`.");
    }
    if (callerIdOf(caller.userId) === caller.userId) return caller;
    throw new HttpError("forbidden", "Ids with ~user in them are for the people whom a caller names by `user`.");
  };
}

export function requireOperator({ role }: Caller, action: string): void {
  if (role !== "operator") throw new HttpError("forbidden", `Only an operator may ${action}.`);
}

export function mayReach(caller: Caller, owner: string | undefined): boolean {
  return caller.role === "operator" || (owner !== undefined && callerIdOf(owner) === caller.userId);
}

function bearerCheck(keys: readonly ApiKey[], jwt?: JwtOptions): (request: Request) => Promise<Caller | undefined> {
  if (keys.length === 0 && !jwt) throw new UsageError("`auth` needs at least one key, or `jwt`.");
  // Looked up by digest, so the time that a wrong key takes says nothing about a right one.
  const callers = new Map<string, Caller>();
  for (const { key, userId = "", role } of keys) {
    checkIds({ "A key's userId": userId });
    if (role !== "user" && role !== "operator") throw new UsageError(`The role of ${userId} must be user or operator.`);
    if (!KEY.test(key)) throw new UsageError(`The key of ${userId} needs 16 or more letters, digits or ._~+/=-.`);
    if (callers.has(digest(64, key))) throw new UsageError(`The key of ${userId} is given twice.`);
    callers.set(digest(64, key), { userId, role });
  }
  const verify = jwt && jwtCheck(jwt);
  return async (request) => {
    const token = /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
    return token === undefined ? undefined : (callers.get(digest(64, token)) ?? verify?.(token));
  };
}

function jwtCheck(options: JwtOptions): (token: string) => Promise<Caller | undefined> {
  const { issuer, audience, rolesClaim = "roles", operatorRole = "operator" } = options;
  if (!issuer || !audience) throw new UsageError("JWT auth needs both an issuer and an audience.");
  const url = URL.parse(options.jwksUrl);
  if (!url || !(url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url)))) {
    throw new UsageError("The JWKS must be at an https URL, or an http one on loopback.");
  }
  const remote = createRemoteJWKSet(url, { [customFetch]: fetchKeys });
  // An outage of the identity provider is not the caller's fault, and must not sign them out.
  const keyFor = (...token: Parameters<typeof remote>): ReturnType<typeof remote> =>
    remote(...token).catch((cause) => {
      const ours = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
      if (ours.some((kind) => cause instanceof kind)) throw cause;
      throw new HttpError("unavailable", "The identity provider's keys could not be fetched.", { cause });
    });
  const rules = { issuer, audience, requiredClaims: ["sub", "exp"], clockTolerance: CLOCK_TOLERANCE_SECONDS };
  return async (token) => {
    try {
      const { payload } = await jwtVerify(token, keyFor, rules);
      const role = rolesIn(payload, rolesClaim).includes(operatorRole) ? "operator" : "user";
      return { userId: payload.sub ?? "", role };
    } catch (error) {
      if (error instanceof HttpError) throw error;
      if (error instanceof errors.JWTExpired) throw new HttpError("unauthorized", "The token has expired.");
      return undefined;
    }
  };
}

const fetchKeys: FetchImplementation = async (url, { headers, signal }) => {
  const response = await sendRequest(new URL(url), { headers: Object.fromEntries(headers), signal });
  const { bytes } = await readBody(response, MAX_JWKS_BYTES);
  return new Response(bytes.toString(), { status: response.status });
};

function rolesIn(payload: JWTPayload, claim: string): readonly unknown[] {
  // A claim's own name may hold dots, as a URL does.
  const roles = payload[claim] ?? claim.split(".").reduce<unknown>((value, name) => Object(value)[name], payload);
  if (typeof roles === "string") return roles.split(" ");
  return Array.isArray(roles) ? roles : [];
}
