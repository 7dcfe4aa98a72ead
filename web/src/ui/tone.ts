import type { RunStatus } from "../core.ts";

/** A value of `data-tone`, which styles/tokens.css turns into colours. */
export type Tone = "plain" | "model" | "tool" | "good" | "wait" | "bad" | "taint";

export const STATUS_TONES: Readonly<Record<RunStatus, Tone>> = {
  running: "model",
  waiting: "wait",
  completed: "good",
  stopped: "wait",
  cancelled: "plain",
  failed: "bad",
};
