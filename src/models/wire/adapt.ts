import type { Message, ModelRequest, Part } from "../../core/index.ts";
import { placeToolImages, type Vision } from "./tool-images.ts";

/** The request with a history that this model accepts, whichever model and tools made it. */
export function adapted(request: ModelRequest, vision: Vision): ModelRequest {
  const { tools, messages: given } = request;
  const hasStrayCalls = tools.length === 0 && given.some(({ role }) => role === "tool");
  const messages = hasStrayCalls
    ? callsAsText(placeToolImages(given, { limits: vision.limits }))
    : placeToolImages(given, vision);
  return messages === given ? request : { ...request, messages };
}

/** Bedrock, and so any gateway in front of it, refuses calls and results in a request that defines no tools. */
function callsAsText(messages: readonly Message[]): Message[] {
  const note = (text: string): Part => ({ type: "text", text, note: "runtime" });
  const turns: Message[] = [];
  for (const message of messages) {
    const { seq } = message;
    if (message.role === "assistant") {
      const calls = message.calls.map(({ tool, input }) => note(`[Called ${tool} with ${JSON.stringify(input)}]`));
      turns.push(
        calls.length > 0 ? { role: "assistant", parts: [...message.parts, ...calls], calls: [], seq } : message,
      );
      continue;
    }
    const label = message.role === "tool" ? [note(`[The result of ${message.call.tool}, not the user's words:]`)] : [];
    const earlier = turns.at(-1)?.role === "user" ? turns.pop()?.parts : undefined;
    turns.push({ role: "user", parts: [...(earlier ?? []), ...label, ...message.parts], seq });
  }
  return turns;
}
