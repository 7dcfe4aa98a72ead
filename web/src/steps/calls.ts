import { isOperator } from "../api/session.ts";
import type { CallState, Json } from "../core.ts";
import { moment } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import type { IconName } from "../ui/icons.ts";
import type { Tone } from "../ui/tone.ts";

/** A user is sent no results: only what they answered and what the tool shows. */
export function resultOf({ result, settledBy }: CallState): Json | undefined {
  if (isOperator.value) return result?.observation.ok ? result.observation.data : undefined;
  return settledBy?.type === "answer" ? settledBy.text || undefined : result?.display;
}

/** What a call with no result is doing, or waits for. */
export function statusOf({ status, pending, wakeAt }: CallState): string {
  const words = t.value.step;
  if (status !== "waiting") return words.calls[status];
  if (pending[0]?.type === "input") return words.awaitsInput(pending[0].name);
  return pending.length === 0 && wakeAt !== undefined ? words.sleepsUntil(moment(wakeAt)) : words.calls.waiting;
}

export function markOf({ status, result, kind }: CallState): { readonly icon: IconName; readonly tone: Tone } {
  if (result) return result.observation.ok ? { icon: "completed", tone: "good" } : { icon: "failed", tone: "bad" };
  if (status === "waiting") return { icon: kind === "sleep" ? "clock" : "waiting", tone: "wait" };
  return { icon: status === "running" ? "running" : "waiting", tone: "plain" };
}
