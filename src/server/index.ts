export type { Log } from "../dispatch/log.ts";
export type { UserLimits } from "../dispatch/user-limits.ts";
export type { WebhookOptions } from "../dispatch/webhook/send.ts";
export type { AuthOptions, Caller } from "./auth.ts";
export { type Chat, type ChatOptions, type ChatUser, createChat, type RespondOptions } from "./chat.ts";
export { createHandler, type Handler } from "./handler.ts";
export type { HandlerOptions, ServeOptions } from "./options.ts";
export type { ChatMessage, ChatMetadata } from "./protocols/ai-sdk/parts.ts";
export { type Server, serve } from "./serve.ts";
