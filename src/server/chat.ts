import { setTimeout as sleep } from "node:timers/promises";
import { type Json, type KeysOf, type Locals, refuseUnknown, UsageError } from "../core/index.ts";
import type { AnyAgent } from "../dispatch/dispatcher.ts";
import { localDispatcher } from "../dispatch/in-process/dispatcher.ts";
import { authenticator, type Caller } from "./auth.ts";
import { openDefaultStore } from "./database.ts";
import { HttpError } from "./errors.ts";
import { createHandler, type Handler } from "./handler.ts";
import type { HandlerOptions } from "./options.ts";
import { Conversation } from "./protocols/ai-sdk/conversation.ts";
import type { History } from "./protocols/ai-sdk/history.ts";
import type { ChatMessage } from "./protocols/ai-sdk/parts.ts";
import { filesUrl, fromApp, readChat } from "./protocols/ai-sdk/routes.ts";
import { journalFor } from "./view.ts";

type Shared = "showReasoning" | "perUser" | "maxRuns" | "maxQueued" | "maxBodyBytes" | "drainSeconds";

export interface ChatOptions extends Pick<HandlerOptions, Shared | "webhook" | "log" | "dispatcher"> {
  /** The path of your route, as `useChat` has it. The default is "/api/chat". */
  readonly api?: string;
}

/** Whom your own sign-in found. */
export interface ChatUser {
  readonly userId: string;
  /** The default is "user", who sees of a call only what its tool shows. */
  readonly role?: Caller["role"];
}

export interface RespondOptions extends ChatUser {
  readonly context?: Json;
  readonly locals?: Locals;
  /** Your own record of a chat from before glassloop had it. It is asked for once, when the thread begins. */
  readonly history?: History;
  /** Keeps a short-lived process alive for a run whose reader has left. In Next.js it is `after`. */
  readonly waitUntil?: (work: Promise<unknown>) => void;
}

export interface Chat {
  /** Answers `useChat`: a POST to the route, and a GET or DELETE below it. It reads the request's body. */
  respond(request: Request, options: RespondOptions): Promise<Response>;
  /** For `useChat`'s `messages`. Empty for a chat that has not begun, or that is another user's. */
  messages<Message = ChatMessage>(chatId: string, user: ChatUser): Promise<Message[]>;
  /** Drains. The agent's store stays open. */
  close(): Promise<void>;
}

// biome-ignore format: a list of names
const OPTIONS: KeysOf<ChatOptions> = {
  api: 1, showReasoning: 1, perUser: 1, maxRuns: 1, maxQueued: 1, maxBodyBytes: 1, drainSeconds: 1, webhook: 1, log: 1,
  dispatcher: 1,
};
const RESPOND: KeysOf<RespondOptions> = { userId: 1, role: 1, context: 1, locals: 1, history: 1, waitUntil: 1 };
const BELOW_ROUTE = /\/[^/]+\/(stream|messages|files\/[^/]+\/[^/]+\/\d+)$/;
const POLL_MS = 500;

/** The server's `/ai-sdk` routes, for use inside an app's own. Nothing opens or starts until it is used, so a build may load it. */
export function createChat(agent: AnyAgent, given: ChatOptions = {}): Chat {
  refuseUnknown(given, OPTIONS, "createChat()");
  const { api = "/api/chat", ...options } = given;
  const askers = new WeakMap<Request, RespondOptions>();
  let adopting: Promise<void> | undefined;
  let starting: Promise<Handler> | undefined;

  const adoptStore = (): Promise<void> => {
    adopting ??= agent.adoptStore(openDefaultStore).finally(() => {
      adopting = undefined;
    });
    return adopting;
  };

  const start = async ({ locals }: RespondOptions): Promise<Handler> => {
    await adoptStore();
    // A run that was taken up unasked would have no `locals`, so it is left for its user's next request.
    const onRequestOnly = locals !== undefined && !agent.options.locals;
    return createHandler(agent, {
      ...options,
      dispatcher: options.dispatcher ?? ((...made) => localDispatcher(...made, { onRequestOnly, evictsSilent: true })),
      webDir: false,
      auth: (request) => callerOf(askers.get(request)),
      context: (_caller, request) => askers.get(request)?.context,
      locals:
        locals === undefined && options.dispatcher ? undefined : (_caller, request) => askers.get(request)?.locals,
    });
  };

  const untilAtRest = async (threadId: string): Promise<void> => {
    while ((await agent.store.listRuns({ threadId, limit: 1 }))[0]?.status === "running") await sleep(POLL_MS);
  };

  return {
    async respond(request, asker): Promise<Response> {
      refuseUnknown(asker, RESPOND, "respond()");
      if (request.bodyUsed)
        throw new UsageError("respond() reads the request's body. Read yours from request.clone().");
      starting ??= start(asker).catch((error) => {
        // The database may be back for the next request.
        starting = undefined;
        throw error;
      });
      const handler = await starting;
      const inner = rerouted(request);
      const { history, waitUntil } = asker;
      askers.set(inner, asker);
      fromApp.set(inner, { path: api, history });
      const response = await handler.fetch(inner);
      const threadId = response.headers.get("glassloop-thread-id");
      if (threadId) waitUntil?.(untilAtRest(decodeURIComponent(threadId)).catch(() => {}));
      return response;
    },
    async messages<Message>(chatId: string, user: ChatUser): Promise<Message[]> {
      const caller = await authenticator(() => callerOf(user))(new Request("about:blank"));
      await adoptStore();
      const thread = await readChat({ caller, store: journalFor(caller, agent.store, options) }, chatId).catch(
        (error) => (error instanceof HttpError ? { events: [] } : Promise.reject(error)),
      );
      const chat = new Conversation(caller, filesUrl(api, chatId), thread);
      return JSON.parse(JSON.stringify(chat.messages));
    },
    close: async () => (await starting)?.close(),
  };
}

function callerOf(user: ChatUser | undefined): Caller | undefined {
  return user && { userId: user.userId, role: user.role === "operator" ? "operator" : "user" };
}

/** Only the chat's routes can be reached. Where the request came from is for the app to judge, as its sign-in does. */
function rerouted(request: Request): Request {
  const { method, body, signal } = request;
  const below = method === "POST" ? "" : (BELOW_ROUTE.exec(new URL(request.url).pathname)?.[0] ?? "");
  const headers = new Headers(request.headers);
  headers.delete("origin");
  return new Request(`http://localhost/ai-sdk${below}`, { method, headers, body, signal, duplex: "half" });
}
