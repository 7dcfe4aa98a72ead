import type { JournalEvent, RunningThread, Transcript } from "../../core/index.ts";
import type { StandIn } from "./stand-in.ts";

/** Just before `events[index]` of a run: the state as it was, and as today's agent has it. */
export interface Moment {
  readonly events: readonly JournalEvent[];
  readonly index: number;
  readonly recorded: RunningThread;
  readonly today: Transcript;
  readonly agent: StandIn;
  /** Says what a recorded event would hold if it were recorded today. */
  renew(event: JournalEvent): void;
}
