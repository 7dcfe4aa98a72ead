import { type Json, type KeysOf, type Locals, refuseUnknown, UsageError } from "../core/index.ts";
import type { DispatcherFactory } from "../dispatch/dispatcher.ts";
import type { Log } from "../dispatch/log.ts";
import type { UserLimits } from "../dispatch/user-limits.ts";
import type { WebhookOptions } from "../dispatch/webhook/send.ts";
import type { AuthOptions, Caller, JwtOptions } from "./auth.ts";

export interface HandlerOptions {
  /** Unset, direct callers on this machine are operators and nobody else gets in. False makes every caller one. */
  readonly auth?: AuthOptions | false;
  /** Who the caller is while auth is off. */
  readonly defaultUser?: string;
  /** Each new run's `context`. An operator may send another. */
  readonly context?: (caller: Caller, request: Request) => Json | undefined | Promise<Json | undefined>;
  /** A run's `locals`, each time that its user starts it or carries it on. The request's body has been read. */
  readonly locals?: (caller: Caller, request: Request) => Locals | Promise<Locals>;
  /** Lets users see the model's reasoning, in which it may repeat its instructions and its tools' results. */
  readonly showReasoning?: boolean;
  /** Lets an OpenAI or AG-UI client send tools that it runs itself. */
  readonly clientTools?: boolean;
  /** Lets an OpenAI client set the answer's JSON Schema. */
  readonly clientSchemas?: boolean;
  /** Each key or sign-in is one person's, so an OpenAI client that sends no `user` has its caller's memory. */
  readonly personalKeys?: boolean;
  /** The path that requests arrive under, such as "/agent". */
  readonly basePath?: string;
  /** Names that the Host header may have besides loopback ones. With auth on and no list, any will do. */
  readonly hosts?: readonly string[];
  /** Origins of other sites whose pages may call the API. */
  readonly origins?: readonly string[];
  readonly maxRuns?: number;
  readonly maxQueued?: number;
  /** What each user may run at once, and spend. */
  readonly perUser?: UserLimits;
  readonly maxBodyBytes?: number;
  /** How long closing waits for running steps. */
  readonly drainSeconds?: number;
  readonly webhook?: WebhookOptions;
  /** The default writes JSON lines to standard output. */
  readonly log?: Log | false;
  /** The folder of the page's files. False serves no page. */
  readonly webDir?: string | false;
  /** What drives runs. The default does so in this process. */
  readonly dispatcher?: DispatcherFactory;
}

export interface ServeOptions extends HandlerOptions {
  readonly host?: string;
  /** 0 takes any free one. */
  readonly port?: number;
}

// biome-ignore format: a list of names
const OPTIONS: KeysOf<HandlerOptions> = {
  auth: 1, defaultUser: 1, context: 1, basePath: 1, hosts: 1, origins: 1, maxRuns: 1, maxQueued: 1, maxBodyBytes: 1,
  locals: 1, perUser: 1, drainSeconds: 1, webhook: 1, log: 1, webDir: 1, dispatcher: 1, showReasoning: 1,
  clientTools: 1, clientSchemas: 1, personalKeys: 1,
};
const JWT_OPTIONS: KeysOf<JwtOptions> = { jwksUrl: 1, issuer: 1, audience: 1, rolesClaim: 1, operatorRole: 1 };

/** In JavaScript nothing else catches a misspelt `auth`, or one that an unset variable has made null or "". */
export function checkOptions(options: HandlerOptions): void {
  refuseUnknown(options, OPTIONS, "A server");
  const { auth } = options;
  if (auth === undefined || auth === false || typeof auth === "function") return;
  if (typeof auth !== "object" || auth === null) throw new UsageError("`auth` is { keys, jwt }, a function or false.");
  refuseUnknown(auth, { keys: 1, jwt: 1 }, "`auth`");
  refuseUnknown(auth.jwt, JWT_OPTIONS, "`auth.jwt`");
}

export type Capacity = Required<Pick<HandlerOptions, "maxRuns" | "maxQueued" | "maxBodyBytes" | "drainSeconds">>;

export function capacityOf(options: HandlerOptions): Capacity {
  const checked = (name: keyof Capacity, usual: number, least: number): number => {
    const value = options[name] ?? usual;
    if (Number.isSafeInteger(value) && value >= least) return value;
    throw new UsageError(`${name} must be a whole number from ${least}, not ${value}.`);
  };
  return {
    maxRuns: checked("maxRuns", 100, 1),
    maxQueued: checked("maxQueued", 1000, 0),
    maxBodyBytes: checked("maxBodyBytes", 4 * 1024 * 1024, 1),
    drainSeconds: checked("drainSeconds", 25, 0),
  };
}
