import {
  allCalls,
  type CallState,
  DEFAULT_LIMITS,
  type Decision,
  decide,
  type Effect,
  EMPTY_THREAD,
  findCall,
  fold,
  isOpen,
  isOver,
  type JournalEvent,
  type NewEvent,
  type Pending,
  pendingOf,
  type RunningThread,
  specOf,
  stopped,
  type ToolSpec,
  unknownOutcome,
} from "./index.ts";

const spec = (name: string, more: Partial<ToolSpec>): ToolSpec => ({
  ...{ name, description: "", inputSchema: {}, effect: "read", approval: "never" },
  ...more,
});

const TOOLS = [
  spec("look", {}),
  spec("gate", { cancelSiblings: true }),
  spec("pay", { effect: "write", approval: "always" }),
  spec("mail", { effect: "write", approval: "unless-tainted" }),
  spec("flow", { uses: ["look", "gate", "pay", "mail", "inner"], childWrites: true }),
  spec("inner", { uses: ["look", "pay"], childWrites: true }),
];
const USAGE = { inputTokens: 1, outputTokens: 1 };

/**
 * Stands in for the driver and all that is outside it. `choices` decide what the model calls, what tools do, which
 * effect ends next, what people answer, and when the process dies or the run is cancelled.
 */
export class World {
  readonly events: JournalEvent[] = [];
  thread = EMPTY_THREAD as RunningThread;
  readonly #choices: readonly number[];
  #used = 0;
  #now = 0;

  constructor(choices: readonly number[]) {
    this.#choices = choices;
    const limits = { ...DEFAULT_LIMITS, steps: 5 };
    const models = [{ id: "a" }, { id: "b" }];
    this.#record({ type: "run.started", agent: "agent", input: [{ type: "text", text: "go" }], limits, today: "" });
    this.#record({
      type: "agent.configured",
      config: { name: "agent", instructions: "", tools: TOOLS, models, protocol: "auto" },
    });
  }

  /** Once the choices are used up each is the first, which is always the one that leads to an end. */
  #pick<Option>(options: readonly Option[]): Option {
    return options[(this.#choices[this.#used++] ?? 0) % options.length] as Option;
  }

  #record(event: NewEvent): void {
    const stamped = { ...event, threadId: "t", runId: "r", seq: this.events.length + 1, at: ++this.#now };
    this.events.push(stamped);
    this.thread = fold(this.thread, stamped) as RunningThread;
  }

  playOut(): this {
    for (let turns = 0; !isOver(this.thread.run); turns++) {
      if (turns > 5000) throw new Error("The run does not end.");
      const { ending } = this.thread.run;
      const luck = this.#pick([...Array(60).fill("none"), "crash", "crash", "cancel"]);
      if (ending) this.#resume(ending.status === "waiting");
      else if (luck === "crash") this.#record({ type: "run.resumed" });
      else if (luck === "cancel") this.#record({ type: "run.interrupted", cause: "cancelled" });
      else this.#move();
    }
    return this;
  }

  #resume(isWaiting: boolean): void {
    const [asked] = pendingOf(this.thread.run).length > 0 ? [this.#pick(pendingOf(this.thread.run))] : [];
    if (!asked) this.#now = Math.max(this.#now, this.thread.run.ending?.wakeAt ?? 0);
    this.#record({ type: "run.resumed" });
    if (asked) this.#record({ type: "decision.made", callId: asked.id, decision: this.#decisionOn(asked) });
    if (!isWaiting) this.#record({ type: "run.interrupted", cause: "cancelled" });
  }

  #decisionOn({ type }: Pending): Decision {
    if (type === "approval") return this.#pick<Decision>([{ type: "approve" }, { type: "approve" }, { type: "deny" }]);
    return this.#pick<Decision>([{ type: "happened" }, { type: "retry" }, { type: "deny" }]);
  }

  #move(): void {
    const effects = decide(this.thread);
    const records = effects.filter(({ type }) => type === "record");
    for (const effect of records) this.#record(this.#eventOf(effect));
    if (records.length > 0) return;
    const running = allCalls(this.thread.run.step?.calls ?? []).filter(({ status }) => status === "running");
    const isLive = (effect: Effect): boolean =>
      effect.type !== "wait" && !(effect.type === "abortCall" && effect.call.children.some(isOpen));
    const aborted = effects.flatMap((effect) => (effect.type === "abortCall" ? effect.call : []));
    const moves = [
      ...effects.filter(isLive).map((effect) => () => this.#record(this.#eventOf(effect))),
      ...running.filter((call) => !aborted.includes(call)).flatMap((call) => this.#movesOf(call)),
    ];
    const idle = running.at(-1);
    if (moves.length > 0) this.#pick(moves)();
    else if (idle) this.#record({ type: "tool.suspended", callId: idle.call.id });
    else throw new Error("Nothing runs, and nothing is decided.");
  }

  /** What a running tool may do next. */
  #movesOf({ call: { id: callId }, tool, children, closing }: CallState): (() => void)[] {
    const end = (): void => {
      const observation = this.#pick([true, true, false])
        ? { tool, ok: true as const, data: 1 }
        : { tool, ok: false as const, code: "failed" as const, error: "broke" };
      this.#record({ type: "tool.finished", callId, observation, untrusted: this.#pick([false, false, true]) });
    };
    const uses = specOf(this.thread, tool)?.uses;
    const dormant = children.find((child) => isOpen(child) && child.dormant);
    if (!uses) return [end];
    if (closing) return children.some(isOpen) ? [] : [end];
    if (dormant) return [() => this.#record({ type: "tool.rejoined", callId: dormant.call.id })];
    const ask = (): void => {
      const name = this.#pick([...uses, "sleep"]);
      const child = { callId: `${callId}.${children.length + 1}`, parentId: callId, tool: name, input: {} };
      this.#record({ type: "tool.called", ...child, kind: name === "sleep" ? name : undefined });
    };
    const leave = (): void => this.#record({ type: "tool.closing", callId, why: "it had ended" });
    if (!children.some(isOpen)) return [end, ask, ask, ask];
    return this.#pick([[], [], [], [], [ask], [leave]]);
  }

  #eventOf(effect: Effect): NewEvent {
    const callId = "call" in effect ? effect.call.call.id : "";
    switch (effect.type) {
      case "record":
        return effect.event;
      case "finish":
        return { type: "run.finished", ...effect.ending };
      case "prepareStep":
        return { type: "step.started", step: effect.step, last: effect.last };
      case "askModel":
        return this.#reply();
      case "checkCall":
        return { type: "tool.checked", callId, verdict: { ok: true } };
      case "askApproval":
        return { type: "approval.requested", callId, ...effect.request };
      case "runCall":
        if (effect.call.kind) return { type: "timer.set", callId, wakeAt: this.#now + 100_000 };
        return { type: "tool.started", callId, repeatable: !this.writes(callId) };
      case "abortCall": {
        const observation = (this.writes(callId) ? unknownOutcome : stopped)(effect.call.tool, effect.why);
        return { type: "tool.finished", callId, observation };
      }
      default:
        throw new Error(`No ${effect.type} is called for.`);
    }
  }

  #reply(): NewEvent {
    const count = this.#pick([0, 1, 2, 3, 3, -1]);
    const reason = { code: "unavailable", message: "" };
    if (count < 0) return { type: "model.failed", model: "a", reason, retryInMs: this.#pick([1, undefined]) };
    const names = [...TOOLS.map(({ name }) => name), "flow", "flow", "none"];
    const calls = Array.from({ length: count }, () => ({ tool: this.#pick(names), input: {} }));
    return { type: "model.replied", text: "text", calls, usage: USAGE };
  }

  writes(callId: string, thread: RunningThread = this.thread): boolean {
    return specOf(thread, findCall(thread.run, callId)?.tool ?? "")?.effect === "write";
  }
}
