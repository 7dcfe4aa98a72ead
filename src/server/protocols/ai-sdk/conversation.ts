import {
  type EarlierMessage,
  EMPTY_THREAD,
  findCall,
  fold,
  isJournalled,
  isOpen,
  type JournalEvent,
  type LiveEvent,
  type Part,
  type Pending,
  pendingOf,
  type RunEvent,
  type RunState,
  specOf,
  type Tail,
  type ThreadState,
} from "../../../core/index.ts";
import type { Caller } from "../../auth.ts";
import { GrowingText } from "../growing-text.ts";
import { asText, describePending, describeSleep, KEPT_NOTE } from "../turns.ts";
import { type Ask, CallParts, outcomeOf } from "./calls.ts";
import {
  type ChatMessage,
  type ChatMetadata,
  isToolPart,
  type TextPart,
  type ToolPart,
  textPart,
  type UiPart,
  userPart,
} from "./parts.ts";

/** What the user said, and the reply to it. */
export interface Turn {
  readonly said: ChatMessage;
  readonly reply: ChatMessage;
  readonly input: readonly Part[];
  /** The id of its run or message, which starts with a digest of the client's own id for it. */
  readonly key: string;
  /** The run that has the words. */
  runId: string;
}

type Kind = TextPart["type"];

/** A thread as UI messages, made from the events that one caller may see. */
export class Conversation {
  thread: ThreadState;
  turns: Turn[] = [];
  /** Those that Edit or Regenerate took back. */
  readonly withdrawn: Turn[] = [];
  /** What the caller may settle from the chat, while the run waits. */
  asks: Ask[] = [];
  readonly #caller: Caller;
  readonly #filesUrl: string;
  readonly #history: ChatMessage[] = [];
  /** The finished calls of the model's, by their keys. */
  readonly #finished = new Map<string, ToolPart>();
  /** Where the step in hand writes. It passes to a newer turn's reply only between steps. */
  #parts: UiPart[] = [];
  #calls = new CallParts("");
  #writing?: Record<Kind, { readonly text: GrowingText; part?: TextPart }>;
  #unjoined: Turn[] = [];
  #standingWrites: string[] = [];
  #lastType = "";

  /** Made from a snapshot and its tail, it has only the latest turns. */
  constructor(caller: Caller, filesUrl: string, { from = EMPTY_THREAD, events }: Tail) {
    this.thread = from;
    this.#caller = caller;
    this.#filesUrl = filesUrl;
    for (const event of events) this.add(event);
  }

  get messages(): ChatMessage[] {
    const all = [...this.#history, ...this.turns.flatMap(({ said, reply }) => [said, reply])];
    return all.filter(({ parts }) => parts.some(({ type }) => type !== "step-start"));
  }

  add(event: RunEvent): void {
    if (!isJournalled(event)) {
      this.#addLive(event);
      return;
    }
    if (event.seq <= this.thread.seq) return;
    this.thread = fold(this.thread, event);
    const { run, seq } = this.thread;
    if (!run) return;
    this.#addStored(event, run);
    this.#lastType = event.type;
    const reply = this.turns.at(-1)?.reply;
    const status = run.ending?.status ?? "running";
    const { reason = null, wakeAt = null } = run.ending ?? {};
    const pending = status === "waiting" ? pendingOf(run) : [];
    const glassloop: ChatMetadata = {
      runId: run.runId,
      status,
      seq,
      reason,
      pending,
      wakeAt,
      standingWrites: this.#standingWrites,
    };
    if (reply) reply.metadata = { glassloop };
  }

  #addLive(event: LiveEvent): void {
    if (event.type === "tool.progressed") this.#calls.progress(event.callId, event.display ?? event.data);
    else if (event.type === "text.streamed") this.#write("text", (text) => text.add(event.text));
    else if (event.type === "reasoning.streamed") this.#write("reasoning", (text) => text.add(event.text));
    else if (event.type === "stream.reset") for (const { text } of Object.values(this.#writing ?? {})) text.reset();
  }

  #addStored(event: JournalEvent, run: RunState): void {
    if (event.type === "run.started") this.#startRun(event);
    else if (event.type === "history.added") this.#addEarlier(event.message, `${event.runId}:${event.seq}`);
    else if (event.type === "run.resumed") this.asks = [];
    else if (event.type === "step.started") this.#startStep(run);
    else if (event.type === "model.replied" || event.type === "model.interrupted") {
      this.#write("reasoning", (text) => text.finish(event.reasoning ?? ""));
      this.#write("text", (text) => text.finish(event.text));
      this.#endWriting();
    } else if (event.type === "message.received") {
      this.#unjoined.push(this.#addTurn(event, event.id, event.input));
      if (run.ending?.status === "waiting") this.#rest(run, KEPT_NOTE);
    } else if (event.type === "decision.made") {
      this.#calls.decide(event);
      // Questions that were asked together get one answer.
      if (event.decision.type !== "answer") return;
      const last = this.turns.at(-1);
      const input = [{ type: "text", text: event.decision.text } as const];
      if (this.#lastType !== event.type || last?.reply.parts.length) this.#addTurn(event, "", input);
    } else if (event.type === "tool.started" || event.type === "tool.finished") this.#addCall(event, run);
    else if (event.type === "run.finished") this.#rest(run);
  }

  #addTurn({ runId, seq }: JournalEvent, key: string, input: readonly Part[]): Turn {
    const said: ChatMessage = { id: `${runId}:${seq}:user`, role: "user", parts: input.map(userPart) };
    const turn: Turn = { said, reply: { id: `${runId}:${seq}`, role: "assistant", parts: [] }, input, key, runId };
    this.turns.push(turn);
    return turn;
  }

  #startRun(event: JournalEvent<"run.started">): void {
    const { runId, replaces, fromInbox, input } = event;
    const cut = this.turns.findIndex((turn) => turn.runId === replaces?.runId);
    if (cut >= 0) this.withdrawn.push(...this.turns.splice(cut));
    if (fromInbox) for (const turn of this.#unjoined) turn.runId = runId;
    else this.#addTurn(event, runId, input);
    this.#calls = new CallParts(runId);
    this.#moveOn();
    // They open the new reply, so that any front end shows that they happened.
    const standing = [...new Set(replaces?.writes.flatMap(({ call }) => this.#finished.get(call) ?? []))];
    if (standing.length > 0) this.#parts.push({ type: "step-start" }, ...standing);
    this.#standingWrites = standing.map(({ toolCallId }) => toolCallId);
  }

  #addEarlier(message: EarlierMessage, id: string): void {
    const last = this.#history.at(-1);
    if (message.role === "user") this.#history.push({ id, role: "user", parts: message.parts.map(userPart) });
    else if (message.role === "tool") {
      const part = last?.parts.filter(isToolPart).find(({ state }) => state === "input-available");
      if (part) Object.assign(part, outcomeOf(message.observation));
    } else if (message.role === "assistant") {
      const calls = message.calls.map(({ tool, input }, index): ToolPart => {
        const toolCallId = `${id}.${index + 1}`;
        return { type: `tool-${tool}`, toolCallId, state: "input-available", input, providerExecuted: true };
      });
      const parts: UiPart[] = [{ type: "step-start" }, ...(message.text ? [textPart(message.text)] : []), ...calls];
      if (last?.role === "assistant") last.parts.push(...parts);
      else this.#history.push({ id, role: "assistant", parts });
    }
  }

  #moveOn(): void {
    const parts = this.turns.at(-1)?.reply.parts ?? [];
    if (parts !== this.#parts) this.#calls.takeOpenFrom(this.#parts);
    this.#parts = parts;
  }

  #startStep({ runId }: RunState): void {
    this.#unjoined = [];
    // After a crash the same step starts again, and its text goes on where it was.
    if (this.#writing && this.#parts === this.turns.at(-1)?.reply.parts) return;
    this.#endWriting();
    this.#calls = new CallParts(runId);
    this.#moveOn();
    this.#parts.push({ type: "step-start" });
    this.#writing = { text: { text: new GrowingText() }, reasoning: { text: new GrowingText() } };
  }

  #write(type: Kind, grow: (text: GrowingText) => string): void {
    const writing = this.#writing?.[type];
    const added = writing && grow(writing.text);
    if (!added) return;
    if (!writing.part) {
      writing.part = { type, text: "", state: "streaming" };
      this.#parts.push(writing.part);
    }
    writing.part.text += added;
  }

  #endWriting(): void {
    for (const { part } of Object.values(this.#writing ?? {})) if (part) part.state = "done";
    this.#writing = undefined;
  }

  /** A call is shown once it begins, asks or ends. One that only waits its turn would hold back the client's answers. */
  #addCall(event: JournalEvent<"tool.started" | "tool.finished">, run: RunState): void {
    const call = findCall(run, event.callId);
    const kind = call && specOf(this.thread, call.tool)?.kind;
    if (!call || kind === "question") return;
    if (!call.parentId && (kind !== "external" || event.type === "tool.finished")) this.#calls.show(this.#parts, call);
    if (event.type !== "tool.finished") return;
    this.#calls.finish(event, call.settledBy?.type === "input" ? call.settledBy.data : undefined);
    const part = call.parentId ? undefined : this.#calls.of(event.callId);
    if (!part) return;
    this.#finished.set(call.call.key, part);
    const attachments = (event.observation.ok && event.observation.attachments) || [];
    for (const [index, { name, mediaType }] of attachments.entries()) {
      const url = `${this.#filesUrl}/${encodeURIComponent(run.runId)}/${event.callId}/${index}`;
      this.#parts.push({ type: "file", url, mediaType, filename: name });
    }
  }

  #rest(run: RunState, lead?: string): void {
    this.#endWriting();
    const { status, reason, output, wakeAt, nextRunId } = run.ending ?? {};
    const goesToNextRun = status !== "waiting" && (nextRunId !== undefined || this.#unjoined.length > 0);
    if (!goesToNextRun) this.#moveOn();
    if (this.#parts.length === 0) this.#parts.push({ type: "step-start" });
    const pending = status === "waiting" ? pendingOf(run) : [];
    const own = pending.filter((each) => this.#maySettle(each));
    for (const call of status === "waiting" ? (run.step?.calls ?? []).filter(isOpen) : []) {
      const request = pending.find(({ id }) => id === call.call.id);
      const isShown = request ? !own.includes(request) && request.type !== "question" : call.startedAt !== undefined;
      if (isShown) this.#calls.show(this.#parts, call);
    }
    // A tool's direct result, or a fallback, was in no reply.
    const isUnsaid = output !== undefined && (run.ending?.fallback || (run.step?.calls.length ?? 0) > 0);
    this.#say([
      lead,
      isUnsaid ? asText(output) : undefined,
      status === "stopped" ? reason?.message : undefined,
      pending.length === 0 && wakeAt !== undefined ? describeSleep(wakeAt) : undefined,
      ...pending.filter((each) => !own.includes(each)).map(describePending),
    ]);
    this.asks = this.#calls.ask(this.#parts, own);
  }

  #say(lines: readonly (string | undefined)[]): void {
    const text = lines.filter(Boolean).join("\n");
    const last = this.#parts.findLast((part) => part.type === "text") as TextPart | undefined;
    if (text && last?.text !== text) this.#parts.push(textPart(text));
  }

  /** An unknown outcome is no approval: a person who pressed that button again might pay twice. */
  #maySettle({ type, approver }: Pending): boolean {
    return (type === "approval" || type === "input") && (approver === "user" || this.#caller.role === "operator");
  }
}
