import { z } from "zod";
import {
  type ClientTerms,
  foldAll,
  isJournalled,
  type JournalEvent,
  type Part,
  type Pending,
  pendingOf,
  type RunState,
  type RunSummary,
  textOf,
} from "../../core/index.ts";
import type { GivenDecisions } from "../decisions.ts";
import { digest } from "../digest.ts";
import { HttpError, httpErrorOf } from "../errors.ts";
import { eventStream } from "../event-stream.ts";
import type { Position } from "../follow.ts";
import { latestRun, resultAt } from "../records.ts";
import { finalResult, frame, nameRun } from "../replies.ts";
import { type Call, parse, type Route, route } from "../route.ts";
import * as schemas from "../schemas.ts";
import { AgUiEvents, interruptId } from "./ag-ui-events.ts";
import { idOfMessage, isTaskOf, knowsItsTask, type SentMessage, standingOf } from "./ag-ui-messages.ts";
import { changedSystem, clientCalls, closingText, KEPT_NOTE, quote, type Turn, withoutSystem } from "./turns.ts";

const source = z.looseObject({ type: z.enum(["url", "data"]), value: z.string(), mimeType: z.string().optional() });
const part = z.discriminatedUnion("type", [
  z.looseObject({ type: z.literal("text"), text: z.string() }),
  z.looseObject({ type: z.literal("image"), source }),
]);
const content = z.union([z.string(), z.array(part)], { error: "expected text, or text and image parts" }).nullish();

const resumeEntry = z.looseObject({
  interruptId: z.string(),
  status: z.enum(["resolved", "cancelled"]),
  payload: z.any().optional(),
});

const runInput = z.looseObject({
  threadId: schemas.id,
  runId: z.string(),
  messages: z.array(z.looseObject({ id: z.any().optional(), role: z.string(), content: z.any().optional() })),
  tools: z.array(z.any()).nullish().describe("Front-end tools, if the server allows them"),
  resume: z.array(resumeEntry).nullish(),
  forwardedProps: z.any().optional().describe("Its `timeZone` is the user's"),
});

const frontEndTools = z.array(
  z.looseObject({
    name: z.string(),
    description: z.string().default(""),
    parameters: z.record(z.string(), z.any()).nullish(),
  }),
);

const payload = z.union(
  [
    z
      .looseObject({
        approved: z.boolean(),
        editedArgs: z.record(z.string(), z.any()).optional(),
        reason: z.string().optional(),
      })
      .transform(({ approved, editedArgs: input, reason }) =>
        approved ? { type: "approve" as const, input } : { type: "deny" as const, reason },
      ),
    z.looseObject({ answer: z.string() }).transform(({ answer }) => ({ type: "answer" as const, text: answer })),
    z
      .looseObject({ outcome: z.enum(["happened", "retry", "deny"]), result: z.any().optional() })
      .transform(({ outcome, result }) => (outcome === "happened" ? { type: outcome, result } : { type: outcome })),
  ],
  { error: "expected what the interrupt's responseSchema describes" },
);

type ResumeEntry = z.infer<typeof resumeEntry>;
/** Where a reply begins, and the run that the request started after that one, if it did. */
type Course = Position & { readonly next?: Position };
type AgUiCall = Call<unknown, z.infer<typeof runInput>>;

export const agUiRoute: Route = route({
  method: "post",
  path: "/ag-ui",
  summary: "run the agent over AG-UI",
  foreign: true,
  body: runInput,
  replies: { 200: null },
  streams: true,
  async handle(call) {
    const { http, body } = call;
    const { threadId, runId } = body;
    let begun: Course | HttpError;
    try {
      begun = body.resume?.length ? await resume(call, body.resume) : await start(call);
      nameRun(http, begun);
    } catch (error) {
      begun = httpErrorOf(error);
      // Auth and capacity answer as on every route. The protocol words a wrong move as an event.
      if (begun.code !== "invalid" && begun.code !== "conflict") throw error;
    }
    return eventStream(http, async function* (signal) {
      yield frame({ type: "RUN_STARTED", threadId, runId });
      yield* begun instanceof HttpError ? [errorFrame(begun)] : relay(call, begun, signal);
    });
  },
});

async function start(call: AgUiCall): Promise<Position> {
  const { store, caller, body } = call;
  const { threadId, messages } = body;
  const said = messages.findLast(({ role }) => role === "user") ?? { role: "user" };
  const runId = idOfMessage(threadId, said, body.runId) + digest(8, caller.userId, body.runId);
  const previous = await latestRun(store, caller, threadId);
  const { firstNew, replaces, isRepeat } = await standingOf(store, previous, messages);
  if (previous?.status === "waiting" && previous.runId !== runId && (isRepeat || !replaces)) {
    const events = await store.readRun(previous.runId);
    const kept = await keepMessages(call, previous, events);
    const results = resultsFor(call, foldAll(events).run);
    if (Object.keys(results).length > 0) return call.runs.decide(call, previous.runId, results);
    const result = await resultAt(call, previous);
    // The protocol wants an error for input that leaves interrupts open.
    const told = [kept && KEPT_NOTE, result && closingText(result), "Resume its interrupts, or cancel it."];
    throw new HttpError("conflict", told.filter(Boolean).join("\n"));
  }
  // The thread has the earlier ones already, or gets them as its history.
  const unseen = messages
    .slice(firstNew)
    .flatMap(turnOf)
    .filter(({ role }) => role === "user");
  const history = previous ? undefined : messages.slice(0, firstNew).flatMap(asHistory);
  const latest = unseen.at(-1);
  const turns = latest ? messages.flatMap(turnOf) : [];
  if (!latest || turns.at(-1)?.role !== "user") {
    throw new HttpError("invalid", "messages: the last one must be the user's.");
  }
  const system = await systemNews(call, turns, replaces !== undefined);
  const input = [...system, ...quote(unseen.slice(0, -1)), ...latest.parts];
  const timeZone = parse(schemas.timeZone.optional(), body.forwardedProps?.timeZone, "forwardedProps.timeZone");
  // A double click, or a retry after a broken connection, joins the run under way.
  const id = isRepeat && previous?.status === "running" ? previous.runId : runId;
  return call.runs.start(call, { input, threadId, timeZone, history, replaces, client: clientOf(call) }, id);
}

async function systemNews(call: AgUiCall, turns: readonly Turn[], isReplacing = false): Promise<Part[]> {
  // A client that sends only its new words has not taken its system messages back.
  if (turns.every(({ role }) => role === "user")) return [];
  return changedSystem(
    call,
    call.body.threadId,
    turns.filter(({ role }) => role === "system"),
    isReplacing,
  );
}

/** In OpenAI's form. System messages are left out, since they stay with the task. */
function asHistory(message: AgUiCall["body"]["messages"][number]): object[] {
  const { role, content, toolCalls, toolCallId } = message;
  if (role === "user") return turnOf(message).map(({ parts }) => ({ role, content: parts }));
  if (role === "tool") return [{ role, content, tool_call_id: toolCallId }];
  return role === "assistant" ? [{ role, content: content ?? null, tool_calls: toolCalls }] : [];
}

function clientOf({ body, clientMay }: AgUiCall): ClientTerms | undefined {
  if (!clientMay.sendTools || !body.tools?.length) return undefined;
  const tools = parse(frontEndTools, body.tools, "tools").map(({ name, description, parameters }) => {
    return { name, description, inputSchema: parameters ?? { type: "object" } };
  });
  return { tools };
}

/** What the front end's tools gave for the calls that wait for them. Any other tool message is passed over. */
function resultsFor({ body }: AgUiCall, run: RunState | undefined): GivenDecisions {
  const entries = (run ? clientCalls(pendingOf(run), run.client) : []).flatMap(({ id, request }) => {
    const result = body.messages.find(
      ({ role, toolCallId }) => role === "tool" && toolCallId === `${run?.runId}:${id}`,
    );
    if (!result) return [];
    const decision = result.error
      ? { type: "deny", reason: String(result.error) }
      : { type: "input", data: result.content ?? "" };
    return [[id, { ...decision, request }]];
  });
  return Object.fromEntries(entries);
}

/** Sends a run what the client has said since it began to wait. Each message counts once, however often it comes. */
async function keepMessages(
  call: AgUiCall,
  run: RunSummary,
  events: readonly JournalEvent[],
): Promise<Position | undefined> {
  const { messages, threadId } = call.body;
  const task = textOf(withoutSystem(events.flatMap((event) => (event.type === "run.started" ? event.input : []))));
  // A client that keeps none of the run's own messages sends its task again. Without an id, only its words tell.
  const goesByWords = !knowsItsTask(run.runId) && !messages.some(({ id }) => String(id).startsWith(`${run.runId}:`));
  const last = messages.findLastIndex((message) => {
    if (message.role !== "user") return message.role === "assistant" || message.role === "tool";
    return goesByWords ? `\n${task}`.endsWith(`\n${textOf(partsOf(message))}`) : isTaskOf(run, message);
  });
  const system = await systemNews(call, call.body.messages.flatMap(turnOf));
  // Alone, they would give a run that has ended a successor with nothing to answer.
  if (system.length > 0 && run.status === "waiting") {
    await call.runs.steer(call, run.runId, { input: system.splice(0) }, digest(24, "system", events.at(-1)?.seq));
  }
  let position: Position | undefined;
  for (const [place, message] of [...messages.entries()].slice(last + 1)) {
    const words = message.role === "user" ? partsOf(message) : [];
    if (words.length === 0) continue;
    const input = [...system.splice(0), ...words];
    position = await call.runs.steer(call, run.runId, { input }, idOfMessage(threadId, message, place));
  }
  return position;
}

function partsOf(message: SentMessage): Part[] {
  return turnOf(message).flatMap(({ parts }) => parts);
}

function turnOf({ role, content: given }: SentMessage): Turn[] {
  const speaker = role === "developer" ? "system" : role;
  if (speaker !== "system" && speaker !== "user" && speaker !== "assistant") return [];
  const parsed = parse(content, given, "content");
  const parts = Array.isArray(parsed) ? parsed.map(partOf) : [{ type: "text" as const, text: parsed ?? "" }];
  return [{ role: speaker, parts }];
}

function partOf(given: z.infer<typeof part>): Part {
  if (given.type === "text") return { type: "text", text: given.text };
  const { type, value, mimeType } = given.source;
  return { type: "image", url: type === "url" ? value : `data:${mimeType};base64,${value}` };
}

async function resume(call: AgUiCall, entries: readonly ResumeEntry[]): Promise<Course> {
  const { store, caller, body } = call;
  const answers = entries.map((entry) => {
    const [, runId = "", callId = "", request] = /^(.+):([\d./]+):(\d+)$/.exec(entry.interruptId) ?? [];
    return { ...entry, runId, callId, request: Number(request) };
  });
  const run = await latestRun(store, caller, body.threadId);
  const stray = answers.find(({ runId }) => runId !== run?.runId);
  if (!run || stray) throw new HttpError("conflict", `${stray?.interruptId} is not open.`);
  const { runId, threadId } = run;
  const events = await store.readRun(runId);
  const state = foldAll(events).run;
  const pending = state ? pendingOf(state) : [];
  const theirs = clientCalls(pending, state?.client);
  const open = new Map(
    pending.filter((each) => !theirs.includes(each)).map((each) => [interruptId(runId, each), each]),
  );
  const missing = [...open.keys()].filter((id) => !entries.some((entry) => entry.interruptId === id));
  // A repeated resume answers none of those that are open by now.
  if (missing.length > 0 && missing.length < open.size) {
    throw new HttpError("invalid", `A resume must answer every open interrupt. It lacks ${missing.join(", ")}.`);
  }
  const decisions: Record<string, GivenDecisions[string]> = { ...resultsFor(call, state) };
  for (const answer of answers) {
    const { callId, request } = answer;
    const asked = open.get(answer.interruptId);
    const wasDecided = events.some(
      (event) => event.type === "decision.made" && event.callId === callId && event.decision.type !== "input",
    );
    // A wait that time or another program has ended leaves nothing to decide. The client only picks the run up.
    if (asked || wasDecided) decisions[callId] = { ...decisionOf(answer, asked), request };
  }
  // First, so that they join the very next step.
  const kept = await keepMessages(call, run, events);
  const next = kept?.runId === runId ? undefined : kept;
  if (Object.keys(decisions).length > 0) return { ...(await call.runs.decide(call, runId, decisions)), next };
  const lastAsked = Math.max(...answers.map(({ request }) => request));
  const rest = events.find(({ type, seq }) => type === "run.finished" && seq >= lastAsked);
  if (!rest) throw new HttpError("conflict", `${entries[0]?.interruptId} is not open.`);
  return { runId, threadId, after: rest.seq, next };
}

function decisionOf({ status, payload: given }: ResumeEntry, asked: Pending | undefined): GivenDecisions[string] {
  if (status === "cancelled") return { type: "deny" };
  if (asked?.type === "input") return { type: "input", data: given };
  // As the journal holds it, without unset members, so that a repeat is known for one.
  return JSON.parse(JSON.stringify(parse(payload, given, "payload")));
}

async function* relay(call: AgUiCall, from: Course, signal: AbortSignal): AsyncGenerator<string> {
  const { threadId, runId } = call.body;
  let seq: number | undefined;
  try {
    const client = foldAll(await call.store.readRun(from.runId, { limit: 1 })).run?.client;
    const sentCalls = call.body.messages.flatMap(({ toolCalls }) => (Array.isArray(toolCalls) ? toolCalls : []));
    const wording = new AgUiEvents(from, client, new Set(sentCalls.map((each) => each?.id)));
    for await (const events of call.follow(from, signal)) {
      seq = events.findLast(isJournalled)?.seq ?? seq;
      yield events
        .flatMap((event) => wording.of(event))
        .map(frame)
        .join("");
    }
    const result = await finalResult(call, from, seq);
    const ending = wording.ending(result, { threadId, runId });
    // The client has one run for all that it said, though words that came late have a run of their own here.
    const next = result.nextRunId ? { runId: result.nextRunId, threadId, after: 0 } : from.next;
    yield (next ? ending.slice(0, -1) : ending).map(frame).join("");
    if (next) yield* relay(call, next, signal);
  } catch (error) {
    yield errorFrame(call.failMidway(error));
  }
}

function errorFrame({ code, message }: HttpError): string {
  return frame({ type: "RUN_ERROR", code, message });
}
