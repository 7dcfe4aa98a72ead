import type { Json, JsonSchema, Usage } from "../core/index.ts";
import { Agent } from "../runtime/agent.ts";
import type { AgentOptions } from "../runtime/options.ts";

/** A model that is asked about a run, as an agent names its own. */
export type Reviewer = Required<Pick<AgentOptions, "model">> & Pick<AgentOptions, "modelSettings" | "prices">;

export interface Question {
  readonly instructions: string;
  readonly task: string;
  /** By name. Strangers and the model under review wrote it, so it is fenced as untrusted. */
  readonly evidence: Readonly<Record<string, string>>;
  readonly schema: JsonSchema;
  readonly signal?: AbortSignal;
}

export type Review = { readonly model: string; readonly usage: Usage } & (
  | { readonly answer: Json }
  | { readonly problem: string }
);

/** It has no tools and no store, so the evidence can make it do nothing, and no copy of a user's thread is kept. */
export function reviewingAgent(reviewer: Reviewer, { instructions, schema }: Partial<Question> = {}): Agent<unknown> {
  const { model, modelSettings, prices } = reviewer;
  return new Agent<unknown>({ name: "reviewer", model, modelSettings, prices, instructions, output: schema });
}

export async function review(reviewer: Reviewer, question: Question): Promise<Review> {
  const agent = reviewingAgent(reviewer, question);
  const quoted = Object.entries(question.evidence).map(
    ([source, text]) => ({ type: "text", text: text.trim() ? text : "(empty)", untrusted: true, source }) as const,
  );
  // The question comes last, so that the evidence does not have the last word.
  const input = [...quoted, { type: "text", text: question.task } as const];
  const { status, reason, output, usage, steps } = await agent.run(input, { signal: question.signal });
  const model = steps.at(-1)?.model ?? agent.models[0]?.id ?? "";
  return status === "completed"
    ? { model, usage, answer: output as Json }
    : { model, usage, problem: reason?.message ?? status };
}

/** Closed, and with every member required, as providers that enforce a schema want it. */
export function objectOf(properties: Readonly<Record<string, JsonSchema>>): JsonSchema {
  return { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
}
