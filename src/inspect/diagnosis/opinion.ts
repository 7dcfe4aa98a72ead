import {
  counted,
  formatCost,
  ModelError,
  refuseUnknown,
  type Store,
  Transcript,
  totalTokens,
  type Usage,
  UsageError,
} from "../../core/index.ts";
import { excerpt } from "../../core/text.ts";
import { createRedactor } from "../../safety/index.ts";
import { readHistory } from "../history.ts";
import { fitted, type Passage, passagesOf, roomIn } from "../narrative.ts";
import { objectOf, type Reviewer, review, reviewingAgent } from "../reviewer.ts";
import { Eraser } from "../transfer/erasing.ts";
import { groupsOf } from "./case.ts";
import { diagnose } from "./diagnose.ts";

/** A model's reading of a run. Unlike a finding, nothing has checked it but that its steps exist. */
export interface Opinion {
  readonly model: string;
  readonly summary: string;
  readonly points: readonly { readonly step: number; readonly message: string; readonly fix: string }[];
  readonly usage: Usage;
}

export interface OpinionOptions extends Reviewer {
  /** To write in, such as "Chinese". The default is that of the run's task. */
  readonly language?: string;
  readonly signal?: AbortSignal;
}

const MOST_POINTS = 5;
const MOST_CHARS = 1000;

const INSTRUCTIONS = `You review one run of an AI agent for its developer.
Find where the agent went against its instructions or the user's request, misread a result, or said what its results do not support.
Report only what the record shows, the gravest first, and tie each point to the step of this run at which it happened.
If the run looks right, say so and give no points. Where a text is marked as not shown to you, assume nothing about it.`;

/** Sends the run, with its instructions and without its secrets, to this model. Nothing is stored. */
export async function opinionOn(store: Store, runId: string, options: OpinionOptions): Promise<Opinion> {
  refuseUnknown(options, { model: 1, modelSettings: 1, prices: 1, language: 1, signal: 1 }, "opinionOn()");
  if (!options.model) throw new UsageError("Name the `model` that is to read the run.");
  const { earlier, own } = await readHistory(store, runId);
  const transcript = new Transcript();
  const passages = groupsOf(new Eraser().events([...earlier, ...own]), (event) => event.runId).flatMap(
    ({ all, first }) => {
      for (const event of all) transcript.add(event);
      const isOwn = first.runId === runId;
      const heading: Passage = [
        isOwn ? "The run under review" : "An earlier run of the conversation",
        "it starts here",
      ];
      return [heading, ...passagesOf(all, transcript.steps, isOwn ? "" : "Earlier ")];
    },
  );
  const { config } = transcript.thread;
  const { summary, findings } = await diagnose(store, runId);
  const setup: Passage[] = [
    ["The agent's instructions", config?.instructions ?? ""],
    ...(config?.tools ?? []).map(({ name, effect, description }): Passage => [`Tool ${name} (${effect})`, description]),
  ];
  const found = createRedactor(undefined, []).erase([summary, ...findings.map(({ message }) => message)].join("\n"));
  const room = roomIn(reviewingAgent(options).models);
  const steps = Math.max(1, transcript.steps.length);
  const text = { type: "string" };
  const point = { step: { type: "integer", minimum: 1, maximum: steps }, message: text, fix: text };
  const reviewed = await review(options, {
    instructions: INSTRUCTIONS,
    evidence: {
      agent: fitted(setup, room * 0.3),
      run: fitted([...passages, ["What fixed rules found", found]], room * 0.7),
    },
    task:
      `Review the run. Give a \`summary\` of one or two sentences and at most ${MOST_POINTS} \`points\`, each with its \`step\` ` +
      `(1 to ${steps}), a \`message\` on what happened and a \`fix\` for the developer. ` +
      `Write in ${options.language ?? "the language of the user's messages"}.`,
    schema: objectOf({ summary: text, points: { type: "array", items: objectOf(point) } }),
    signal: options.signal,
  });
  const { model, usage } = reviewed;
  if ("problem" in reviewed) {
    // No ledger has these requests, so this is the only account of them.
    const used = [counted(totalTokens(usage), "token"), formatCost(usage)].filter(Boolean).join(", ");
    throw new ModelError("unavailable", `${model} gave no opinion: ${reviewed.problem} (It used ${used}.)`);
  }
  const said = reviewed.answer as unknown as Opinion;
  const points = said.points.slice(0, MOST_POINTS).map(({ step, message, fix }) => ({
    step,
    message: excerpt(message, MOST_CHARS),
    fix: excerpt(fix, MOST_CHARS),
  }));
  return { model, summary: excerpt(said.summary, MOST_CHARS), points, usage };
}
