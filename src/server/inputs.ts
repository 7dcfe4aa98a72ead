import {
  EMPTY_THREAD,
  findCall,
  fold,
  isJournalled,
  isOpen,
  isOver,
  type JournalEvent,
  type Json,
  type Pending,
  pendingOf,
  type RunState,
  type Store,
  sameJson,
  type ThreadState,
} from "../core/index.ts";
import type { RunRef } from "../dispatch/dispatcher.ts";
import type { Caller } from "./auth.ts";
import { mayRepeat, withRealInputs } from "./decisions.ts";
import { HttpError } from "./errors.ts";
import type { Followers, Position } from "./follow.ts";

/** How long a request is held for a run to reach its wait, and then to check the input. Webhooks give up at about 10 s. */
const PATIENCE_MS = 4000;

export interface NamedInput {
  readonly name: string;
  readonly data: Json;
  /** The pending call's `request`, when the name alone does not say which wait is meant. */
  readonly request?: number;
}

export interface InputServices {
  readonly caller: Caller;
  readonly store: Store;
  readonly followers: Followers;
  /** Journals the decision, if the caller may make it. */
  give(asked: Wait): Promise<Position>;
}

type Wait = Extract<Pending, { type: "input" }>;

/** Gives input to the wait of that name. Resolves with true when the run had taken this very input already. */
export async function giveByName(services: InputServices, of: RunRef, input: NamedInput): Promise<boolean> {
  const { name, data, request } = input;
  const waitsOf = ({ run }: ThreadState): Wait[] =>
    waitsIn(run).filter((each) => each.name === name && (request ?? each.request) === each.request);
  const reader = new InputReader(services, of);
  await reader.catchUp();
  const isRepeat = (): boolean => reader.taken.some((each) => isSame(each, input));
  // A service often calls back before the tool that called it has begun to wait.
  await reader.until(() => isRepeat() || waitsOf(reader.thread).length > 0);
  if (isRepeat()) return true;

  const [asked, ...others] = waitsOf(reader.thread);
  if (!asked) throw notWaiting(of, name, reader.thread.run);
  if (others.length > 0) {
    const requests = [asked, ...others].map((each) => each.request).join(", ");
    throw new HttpError("conflict", `Several calls wait for ${name}. Say which with ?request=, one of ${requests}.`);
  }
  await services.give(asked);
  await reader.catchUp();
  // A schema may hold rules that only the tool's own code can check. If one fails, the call asks again.
  const askedAgain = (): Wait | undefined => waitsIn(reader.thread.run).find(({ id }) => id === asked.id);
  await reader.until(({ run }) => askedAgain() !== undefined || !run || hasFinished(run, asked.id));
  const problem = askedAgain()?.problem;
  if (problem !== undefined)
    throw new HttpError("invalid", `The input does not fit ${name}: ${problem}`, { facts: { problem: "input", name } });
  // Two servers may each have been given input for this wait.
  const rival = reader.taken.find((each) => each.request === asked.request && !sameJson(each.data, data));
  if (rival) throw new HttpError("conflict", `Other input for ${name} came first.`);
  return false;
}

function isSame(taken: NamedInput, { name, data, request = taken.request }: NamedInput): boolean {
  return taken.name === name && taken.request === request && sameJson(taken.data, data);
}

function waitsIn(run: RunState | undefined): Wait[] {
  return run ? pendingOf(run).filter((each) => each.type === "input") : [];
}

function hasFinished(run: RunState, pendingId: string): boolean {
  const call = findCall(run, pendingId.split("/")[0] ?? "");
  return !call || !isOpen(call);
}

function notWaiting({ runId }: RunRef, name: string, run: RunState | undefined): HttpError {
  if (!run || isOver(run)) return new HttpError("conflict", `The run ${runId} is over, so ${name} was not taken.`);
  const names = [...new Set(waitsIn(run).map((each) => each.name))].join(", ");
  const now = names ? `It waits for ${names}.` : "It waits for no input just now.";
  return new HttpError("too_early", `The run ${runId} has not taken ${name}. ${now} Send it again later.`);
}

/** Folds one run as it goes on, and notes the input that it takes. */
class InputReader {
  thread = EMPTY_THREAD;
  readonly #services: InputServices;
  readonly #of: RunRef;
  /** By pending id. */
  readonly #given = new Map<string, NamedInput>();

  constructor(services: InputServices, of: RunRef) {
    this.#services = services;
    this.#of = of;
  }

  /** Input that was refused has not been taken: its call is asking again. */
  get taken(): NamedInput[] {
    const open = waitsIn(this.thread.run).map(({ id }) => id);
    return [...this.#given].flatMap(([id, input]) => (open.includes(id) ? [] : [input]));
  }

  async catchUp(): Promise<void> {
    await this.#add(await this.#services.store.readRun(this.#of.runId, { after: this.thread.seq }));
  }

  /** Gives up when the run comes to rest, or patience ends. */
  async until(holds: (thread: ThreadState) => boolean): Promise<void> {
    if (holds(this.thread)) return;
    const from = { ...this.#of, after: this.thread.seq };
    for await (const events of this.#services.followers.follow(from, AbortSignal.timeout(PATIENCE_MS))) {
      await this.#add(events.filter(isJournalled));
      if (holds(this.thread)) return;
    }
  }

  async #add(events: readonly JournalEvent[]): Promise<void> {
    for (const event of await withRealInputs(this.#services.store, events)) {
      if (
        event.type === "decision.made" &&
        event.decision.type === "input" &&
        mayRepeat(this.#services.caller, event)
      ) {
        const asked = waitsIn(this.thread.run).find(({ id }) => id === event.callId);
        if (asked) this.#given.set(asked.id, { name: asked.name, request: asked.request, data: event.decision.data });
      }
      this.thread = fold(this.thread, event);
    }
  }
}
