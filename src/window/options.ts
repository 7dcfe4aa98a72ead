import type { Message, Model, ModelRequest, Observed, Reason, RunningThread } from "../core/index.ts";
import type { WindowOptions } from "./budget.ts";

export interface MeasureOptions {
  readonly thread: RunningThread;
  readonly model: Model;
  readonly window: WindowOptions;
  readonly budget: number;
  /** The request as it would be sent with this history. */
  readonly requestFor: (history: readonly Message[]) => ModelRequest;
  /** The provider has just refused the request as too long. */
  readonly overflowed?: boolean;
  readonly onWarning: (warning: Reason) => void;
}

export interface FitOptions extends MeasureOptions {
  /** A result that masking took out of the window, which is still worth summarising. */
  readonly resultAt: (ref: number) => Promise<Observed | undefined>;
  /** An agent with no tools can have results from a `history`, and could not read one that was masked. */
  readonly cannotReadBack?: boolean;
  /** Marks the request's messages and sends it. If it rejects, so does `fitWindow`, and no turn is dropped. */
  readonly summarise: (request: ModelRequest) => Promise<{ readonly text: string }>;
}
