import { z } from "zod";
import { type ClientTerms, isJournalled, type Part, type RunResult, textOf, totalTokens } from "../../core/index.ts";
import { customerId } from "../customers.ts";
import { HttpError } from "../errors.ts";
import { eventStream } from "../event-stream.ts";
import type { Position } from "../follow.ts";
import type { MessagePosition } from "../messages.ts";
import type { ServedResult } from "../records.ts";
import { awaitResult, finalResult, frame, nameRun } from "../replies.ts";
import { type Call, type Route, route } from "../route.ts";
import * as schemas from "../schemas.ts";
import { GrowingText } from "./growing-text.ts";
import { clientMembers, clientTermsOf, ignoresTools } from "./openai-client.ts";
import { type Conversation, converse, type ReplyPosition, toolCallId } from "./openai-threads.ts";
import { clientCalls, closingText, KEPT_NOTE, type Turn } from "./turns.ts";

const part = z.discriminatedUnion("type", [
  z.looseObject({ type: z.literal("text"), text: z.string() }),
  z.looseObject({ type: z.literal("image_url"), image_url: z.looseObject({ url: z.string() }) }),
]);

const message = z.looseObject({
  role: z.enum(["system", "developer", "user", "assistant", "tool"]),
  content: z.union([z.string(), z.array(part)], { error: "expected text, or text and image_url parts" }).nullish(),
  tool_call_id: z.string().nullish(),
});

// Loose, because front ends send sampling settings that are the agent's to choose.
const completionRequest = z.looseObject({
  model: z.string().optional(),
  messages: z.array(message).min(1),
  user: z
    .string()
    .nullish()
    .describe("Whose threads and memories these are, within the caller's. Without it there is no long-term memory"),
  safety_identifier: z.string().nullish().describe("Does the same, when there is no `user`"),
  timeZone: schemas.timeZone.optional(),
  stream: z.boolean().nullish(),
  stream_options: z.looseObject({ include_usage: z.boolean().nullish() }).nullish(),
  n: z.literal(1).nullish(),
  ...clientMembers,
});

type CompletionCall = Call<unknown, z.infer<typeof completionRequest>>;

/** The agent as a model, for any OpenAI client. */
export const openaiRoutes: readonly Route[] = [
  route({
    method: "get",
    path: "/v1/models",
    summary: "list the agent as an OpenAI model",
    foreign: true,
    replies: { 200: z.looseObject({ data: z.array(z.looseObject({ id: z.string() })) }) },
    handle: ({ http, agent }) =>
      http.json({ object: "list", data: [{ id: agent.name, object: "model", created: 0, owned_by: "glassloop" }] }),
  }),
  route({
    method: "post",
    path: "/v1/chat/completions",
    summary: "talk to the agent as to an OpenAI model",
    foreign: true,
    body: completionRequest,
    replies: { 200: z.looseObject({ id: z.string(), choices: z.array(z.looseObject({})) }) },
    streams: true,
    async handle(call) {
      const { http, body, caller } = call;
      const turns = body.messages.flatMap(turnOf);
      const name = body.user || body.safety_identifier;
      const userId = name ? customerId(caller.userId, name) : caller.userId;
      // One key often serves all of an app's customers, who must not recall each other's words.
      const client = name || call.callersArePeople ? clientTermsOf(call) : { ...clientTermsOf(call), anonymous: true };
      const isRetry = Number(http.req.header("x-stainless-retry-count")) > 0;
      const position = await converse(call, {
        userId,
        turns,
        client,
        isRetry,
        timeZone: body.timeZone,
        ...recordOf(call),
      });
      nameRun(http, position);
      // OpenAI's clients repeat a request that fails, which from here on would repeat the run's writes.
      http.header("x-should-retry", "false");
      if (body.stream) return eventStream(http, (signal) => streamCompletion(call, position, client, signal));
      const result = unlessFailed(await awaitResult(call, position));
      const calls = toolCallsOf(result, client);
      const text = calls ? result.steps.at(-1)?.thought : replyText(result, position);
      const content = [missedText(call, position, client), text].filter(Boolean).join("\n\n") || (calls ? null : "");
      const message = { role: "assistant", content, tool_calls: calls, refusal: null };
      const choices = [{ index: 0, message, logprobs: null, finish_reason: calls ? "tool_calls" : finishOf(result) }];
      return http.json({
        ...headOf(call, position, "chat.completion"),
        choices,
        usage: usageOf(result),
        ...aboutOf(call, result),
      });
    },
  }),
];

function recordOf({ body: { messages }, clientMay }: CompletionCall): Pick<Conversation, "history" | "results"> {
  const earlier = messages.at(-1)?.role === "user" ? messages.slice(0, -1) : messages;
  const sinceReply = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const results = sinceReply
    .filter(({ role }) => role === "tool" && clientMay.sendTools)
    .map(({ tool_call_id: id, content }) => [id ?? "", textOf(partsOf(content))] as const);
  return {
    history: earlier.filter(({ role }) => role !== "system" && role !== "developer"),
    results: new Map(results),
  };
}

function turnOf({ role, content }: z.infer<typeof message>): Turn[] {
  return role === "tool" ? [] : [{ role: role === "developer" ? "system" : role, parts: partsOf(content) }];
}

function partsOf(content: z.infer<typeof message>["content"]): Part[] {
  const given = Array.isArray(content) ? content : [{ type: "text" as const, text: content ?? "" }];
  return given.map(
    (each): Part =>
      each.type === "text" ? { type: "text", text: each.text } : { type: "image", url: each.image_url.url },
  );
}

async function* streamCompletion(
  call: CompletionCall,
  from: ReplyPosition,
  client: ClientTerms | undefined,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const head = headOf(call, from, "chat.completion.chunk");
  const chunk = (delta: object, finish: string | null = null, more?: object): string =>
    frame({ ...head, choices: [{ index: 0, delta, finish_reason: finish }], ...more });
  // Only the checked value of a structured output is fit to send.
  const showsSteps = !wantsJson(call, client);
  const text = new GrowingText();
  let gap = "";
  let lastReply = "";
  let seq: number | undefined;
  const say = (content: string): string => {
    if (!content) return "";
    const said = chunk({ content: gap + content });
    gap = "";
    return said;
  };
  const missed = missedText(call, from, client);
  if (missed) gap = "\n\n";
  yield chunk({ role: "assistant", content: missed });
  try {
    for await (const events of call.follow(from, signal)) {
      let frames = "";
      for (const event of events) {
        if (isJournalled(event)) seq = event.seq;
        if (event.type === "reasoning.streamed") frames += chunk({ reasoning_content: event.text });
        else if (event.type === "stream.reset") text.reset();
        else if (showsSteps && event.type === "text.streamed") frames += say(text.add(event.text));
        else if (showsSteps && event.type === "model.replied" && (text.isBegun || event.text)) {
          frames += say(text.finish(event.text));
          [gap, lastReply] = ["\n\n", event.text];
        }
      }
      yield frames;
    }
    const result = unlessFailed(await finalResult(call, from, seq));
    const calls = toolCallsOf(result, client);
    const closing = calls ? "" : replyText(result, from);
    if (text.isBegun) gap = "\n\n";
    yield (closing.trim() === lastReply.trim() ? "" : say(closing)) +
      (calls ? chunk({ tool_calls: calls.map((each, index) => ({ index, ...each })) }) : "") +
      chunk({}, calls ? "tool_calls" : finishOf(result), aboutOf(call, result));
    if (call.body.stream_options?.include_usage) yield frame({ ...head, choices: [], usage: usageOf(result) });
    yield "data: [DONE]\n\n";
  } catch (error) {
    yield frame(call.failMidway(error).body);
  }
}

function wantsJson({ agent }: Call, client: ClientTerms | undefined): boolean {
  return agent.options.output !== undefined || client?.outputSchema !== undefined;
}

/** An answer in JSON must stand alone. */
function missedText(call: Call, { missed = "" }: ReplyPosition, client: ClientTerms | undefined): string {
  return wantsJson(call, client) ? "" : missed;
}

function toolCallsOf({ runId, pending }: RunResult<unknown>, client: ClientTerms | undefined): object[] | undefined {
  const calls = clientCalls(pending, client).map(({ id, tool: name, input }) => {
    return { id: toolCallId(runId, id), type: "function", function: { name, arguments: JSON.stringify(input) } };
  });
  return calls.length > 0 ? calls : undefined;
}

function replyText(result: RunResult<unknown>, { kept }: MessagePosition): string {
  return kept && result.status === "waiting" ? `${KEPT_NOTE}\n${closingText(result)}` : closingText(result);
}

function unlessFailed(result: ServedResult): ServedResult {
  if (result.status !== "failed") return result;
  throw new HttpError(
    "run_failed",
    `The run ${result.runId} failed (${result.reason?.code}): ${result.reason?.message}`,
  );
}

function headOf({ agent }: Call, { runId }: Position, object: string): object {
  return { id: `chatcmpl-${runId}`, object, created: Math.floor(Date.now() / 1000), model: agent.name };
}

function finishOf({ status }: RunResult<unknown>): string {
  return status === "stopped" ? "length" : "stop";
}

function usageOf({ usage }: RunResult<unknown>): object {
  return {
    prompt_tokens: usage.inputTokens,
    completion_tokens: usage.outputTokens,
    total_tokens: totalTokens(usage),
    prompt_tokens_details: { cached_tokens: usage.cachedTokens ?? 0 },
  };
}

function aboutOf(call: CompletionCall, result: ServedResult): object {
  const { runId, threadId, status, reason, pending, wakeAt, activeAgent } = result;
  const ignored = ignoresTools(call) ? ["tools"] : undefined;
  return { glassloop: { runId, threadId, status, reason, pending, wakeAt, activeAgent, ignored } };
}
