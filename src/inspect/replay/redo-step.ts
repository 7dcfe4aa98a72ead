import {
  type JournalEvent,
  type ModelRequest,
  messageOf,
  modelsOf,
  type NewEvent,
  protocolOf,
  type RunningThread,
  type StepControl,
  sameJson,
} from "../../core/index.ts";
import { acceptReply } from "../../runtime/step/accept.ts";
import { ofType } from "../history.ts";
import { requestOf } from "../request-at.ts";
import { asWording, compareSetups } from "./compare-setup.ts";
import { differing, type Mismatch, mismatch } from "./difference.ts";
import type { Moment } from "./moment.ts";
import { Scratch } from "./stand-in.ts";

/** The events between a step's start and its first request that today's window makes anew. */
const FITTING = /^(context|aside|warning)\./;
const GIVEN = /^(examples\.chosen|protocol\.switched)$/;

/** Prepares the step again, and fits its first request. What follows a provider's refusal is not the window's own choice. */
export async function redoStep(started: JournalEvent<"step.started">, moment: Moment): Promise<Mismatch[]> {
  const { today, agent, events, index } = moment;
  const { limits } = (today.thread as RunningThread).run;
  // Memories and hints are the recording's, and a stand-in has no price for a cost limit to ask about.
  const unpriced = { ...limits, cost: undefined, costUsd: undefined };
  const journal = new Scratch(today, { recalled: true, hinted: true, limits: unpriced });
  const effect = { type: "prepareStep", step: started.step, last: started.last === true } as const;
  const prepared = await agent.perform(journal, effect).catch(messageOf);
  if (typeof prepared === "string") return mismatch("ending", "beforeModel now fails the run.", "it goes on", prepared);

  let end = index + 1;
  while (FITTING.test(events[end]?.type ?? "") || GIVEN.test(events[end]?.type ?? "")) end++;
  const [recorded, asked] = [events.slice(index - 1, end), events[end]];
  const noteIn = (some: readonly NewEvent[]): string | undefined => ofType(some, "note.added")[0]?.text;
  const [shown = [], usable = []] = [recorded, prepared].map((some) => ofType(some, "examples.chosen")[0]?.examples);
  const couldBeChosen = shown.length > 0 && shown.every((one) => usable.some((each) => sameJson(each, one)));
  const examples = agent.options.embedder && couldBeChosen ? shown : usable;
  for (const event of ofType(recorded, "examples.chosen")) moment.renew({ ...event, examples });
  const found = [
    ...asWording(differing("instructions", "the examples have changed.", shown, examples)),
    ...differing("request", "the note from beforeModel differs.", noteIn(recorded), noteIn(prepared)),
    ...compareControls(started.control, ofType(prepared, "step.started")[0]?.control),
  ];
  // The local model counts tokens with its own tokenizer, which only loading it would give.
  if (asked?.type !== "model.requested" || asked.model.startsWith("local/")) return found;

  const own = recorded.slice(1);
  for (const event of own) if (!FITTING.test(event.type)) journal.record(event);
  const summaries = ofType(own, "context.compacted").map(({ summary }) => summary);
  await agent.reachRequest(journal, summaries.find(Boolean));
  const message = "the window would hold another part of the history.";
  return [...found, ...differing("request", message, planIn(own), planIn(journal.made))];
}

function compareControls(recorded: StepControl = {}, today: StepControl = {}): Mismatch[] {
  const [id = "", name = ""] = [recorded.model?.id, today.model?.id];
  // A name may leave out its provider or, as "local" does, its model.
  const isSameModel = name !== "" && `/${id}/`.includes(`/${name}/`);
  const [was, is] = [
    { ...recorded, model: id || undefined },
    { ...today, model: isSameModel ? id : name || undefined },
  ];
  return differing("request", "beforeModel chooses otherwise for the step.", was, is);
}

function planIn(events: readonly NewEvent[]): string {
  const plan = ofType(events, "context.compacted").map(({ strategy, through }) => `${strategy} up to event ${through}`);
  return ofType(events, "model.failed")[0]?.reason.message ?? (plan.join(", then ") || "no compaction");
}

/** What a request is built from besides its history, which is the recording's. */
export function compareRequests(asked: JournalEvent<"model.requested">, { recorded, today }: Moment): Mismatch[] {
  const current = today.thread as RunningThread;
  const bare = (thread: RunningThread): ModelRequest =>
    requestOf({ ...thread, history: undefined }, { ...asked, protocol: "native" });
  const [then, now] = [bare(recorded), bare(current)];
  const model = modelsOf(recorded).find(({ id }) => id === asked.model) ?? { id: asked.model };
  return [
    ...compareSetups(then, now),
    ...differing("request", "the protocol has changed.", asked.protocol, protocolOf(current, model)),
  ];
}

export async function redoReply(reply: JournalEvent<"model.replied">, moment: Moment): Promise<Mismatch[]> {
  const { today, agent, events, index } = moment;
  const fate = (next: NewEvent | undefined): string =>
    next?.type === "run.finished" && next.reason?.code === "error"
      ? `the run fails. ${next.reason.message}`
      : "the run goes on";
  const accepted = await acceptReply(agent.on(new Scratch(today)), reply);
  return differing("ending", "afterModel judges otherwise.", fate(events[index + 1]), fate(accepted.at(-1)));
}

export async function redoOutput(event: JournalEvent<"output.checked">, { today, agent }: Moment): Promise<Mismatch[]> {
  const text = today.thread.run?.step?.text ?? "";
  const [checked] = await agent.perform(new Scratch(today), { type: "checkOutput", text });
  const verdictOf = (each: object = {}): string => ("problem" in each ? `it does not fit. ${each.problem}` : "it fits");
  return differing("ending", "the output schema judges the answer otherwise.", verdictOf(event), verdictOf(checked));
}
