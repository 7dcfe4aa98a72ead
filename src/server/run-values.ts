// A run's `context` and `locals`, as the server's options make them from a request.
import type { Json, Locals } from "../core/index.ts";
import { callerIdOf } from "../dispatch/callers.ts";
import type { AnyAgent } from "../dispatch/dispatcher.ts";
import type { Caller } from "./auth.ts";
import type { HandlerOptions } from "./options.ts";

/** A request, and the run that it acts on. */
export interface Acting {
  readonly caller: Caller;
  readonly request: Request;
  /** The run's user. */
  readonly userId?: string;
  /** The caller starts the run in that user's name. */
  readonly onBehalf?: boolean;
}

/** An operator who approves a user's call must not lend that run their own cookie or token. */
function isUsersOwn({ caller, userId = caller.userId, onBehalf }: Acting): boolean {
  return onBehalf === true || callerIdOf(userId) === caller.userId;
}

function ownerOf({ caller, userId = caller.userId }: Acting): Caller {
  return { role: caller.role, userId: callerIdOf(userId) };
}

function emptyRequest(): Request {
  return new Request("about:blank");
}

export async function contextFor({ context }: HandlerOptions, acting: Acting): Promise<Json | undefined> {
  return context?.(ownerOf(acting), isUsersOwn(acting) ? acting.request : emptyRequest());
}

/** Undefined leaves them to the agent's own `locals`. */
export async function localsFor({ locals }: HandlerOptions, acting: Acting): Promise<Locals> {
  return isUsersOwn(acting) ? locals?.(ownerOf(acting), acting.request) : undefined;
}

/** A run also goes on with no request of its user's: after a timer, a restart or an operator's decision. */
export function withLocalsFallback(agent: AnyAgent, { locals, dispatcher }: HandlerOptions): AnyAgent {
  // Another dispatcher may drive runs in processes that do not have the server's function.
  if (!locals || dispatcher || agent.options.locals) return agent;
  return agent.with({
    locals: ({ userId = "" }) => locals({ role: "user", userId: callerIdOf(userId) }, emptyRequest()),
  });
}
