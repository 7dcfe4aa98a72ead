import { computed } from "vue";
import type { Usage } from "../core.ts";
import { language } from "../preferences.ts";

const NONE = "–";
const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const dates = computed(() => ({
  time: new Intl.DateTimeFormat(language.value, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
  day: new Intl.DateTimeFormat(language.value, { month: "short", day: "numeric" }),
  full: new Intl.DateTimeFormat(language.value, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" }),
}));

export function count(value: number): string {
  return (value < 100_000 ? whole : compact).format(value);
}

export function duration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function percent(part: number, total: number): string {
  return total > 0 ? `${Math.round((100 * part) / total)}%` : NONE;
}

/** An unknown price is not a price of zero. */
export function cost({ costUsd }: Usage): string {
  if (costUsd === undefined) return NONE;
  return `$${costUsd < 0.1 ? small.format(costUsd) : costUsd.toFixed(2)}`;
}

export function cacheHits({ cachedTokens, inputTokens }: Usage): string {
  return cachedTokens === undefined ? NONE : percent(cachedTokens, inputTokens);
}

export function tokens({ inputTokens, outputTokens, estimated }: Usage): string {
  return `${estimated ? "≈" : ""}${count(inputTokens)} → ${count(outputTokens)}`;
}

/** The time for today, the date for any other day. */
export function when(at: number): string {
  const today = new Date(at).toDateString() === new Date().toDateString();
  return dates.value[today ? "time" : "day"].format(at);
}

export function moment(at: number): string {
  return dates.value.full.format(at);
}
