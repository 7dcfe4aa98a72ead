// The operator's reports: findings across runs, a model's opinion, and evaluations.
import type { Json, JsonObject, Usage } from "../core.ts";
import { client, path, type Query } from "./http.ts";
import type { Finding } from "./shapes.ts";

export interface FindingGroup extends Pick<Finding, "code" | "severity"> {
  readonly subject?: string;
  readonly runs: number;
  readonly usage: Usage;
  readonly byPeriod: readonly number[];
  readonly trend: "rising" | "falling" | "steady";
  readonly examples: readonly { readonly runId: string; readonly task: string; readonly finding: Finding }[];
}

export interface Survey {
  readonly runs: number;
  readonly flagged: number;
  readonly periods: readonly { readonly from: number; readonly runs: number }[];
  readonly groups: readonly FindingGroup[];
  readonly unreadable: readonly string[];
}

export interface Opinion {
  readonly model: string;
  readonly summary: string;
  readonly points: readonly Pick<Finding, "step" | "message" | "fix">[];
  readonly usage: Usage;
}

export interface Trial {
  readonly case: string;
  readonly repeat: number;
  readonly passed: boolean;
  readonly isOutage: boolean;
  readonly faults: readonly string[];
  readonly ms: number;
  readonly runId?: string;
  readonly answer?: Json;
  readonly usage?: Usage;
  readonly scores?: Readonly<Record<string, number>>;
  readonly judgements?: readonly { readonly criterion: string; readonly passed: boolean; readonly reason: string }[];
  readonly unrecorded?: readonly string[];
}

export type Estimate = Readonly<Record<"value" | "low" | "high", number>>;

interface ByTag<Figures> {
  readonly all: Figures;
  readonly tags: readonly (Figures & { readonly tag: string })[];
}

export interface EvalReport {
  readonly setup: JsonObject;
  readonly summary: ByTag<{
    readonly trials: number;
    readonly passed: number;
    readonly rate: Estimate;
    readonly usage: Usage;
  }>;
  readonly trials: readonly Trial[];
  readonly before?: EvalReport;
  readonly comparison?: ByTag<
    { readonly difference: Estimate } & Readonly<Record<"better" | "worse", readonly string[]>>
  > & {
    readonly unpaired: readonly string[];
  };
}

/** One of the server's files, or with `text` one of the reader's own. */
export interface ResultsSource {
  readonly name: string;
  readonly text?: string;
}

export const reports = {
  findings: (query: Query): Promise<Survey> => client.json("findings", { query }),
  opinion: (runId: string, model: string, language: string): Promise<Opinion> =>
    client.json(path`runs/${runId}/opinion`, { method: "POST", body: { model, language } }),
  evalCase: (runId: string): Promise<{ yaml: string }> => client.json(path`runs/${runId}/case`),
  evals: (): Promise<{ results: readonly ResultsSource[] }> => client.json("evals"),
  evalReport: (results: ResultsSource, before?: ResultsSource): Promise<EvalReport> =>
    client.json("evals/report", { method: "POST", body: { results, before } }),
};
