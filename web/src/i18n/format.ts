import { computed } from "vue";
import { formatCost, type Usage } from "../core.ts";
import { language } from "../preferences.ts";

const NONE = "–";
const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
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
  return roughly(ms);
}

/** In its two largest units, down to whole seconds. */
export function roughly(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours >= 48) return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}

export function percent(part: number, total: number): string {
  return total > 0 ? `${Math.round((100 * part) / total)}%` : NONE;
}

/** An unknown price is not a price of zero, and a sum that lacks one is marked "≥". */
export function cost(usage: Usage): string {
  return formatCost(usage, language.value) ?? NONE;
}

export function money(amount: number, currency: string): string {
  return cost({ inputTokens: 0, outputTokens: 0, costIn: { [currency]: amount } });
}

export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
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

/** A date such as "2026-03-01", in a few letters. */
export function day(date: string): string {
  return dates.value.day.format(new Date(`${date}T12:00`));
}
