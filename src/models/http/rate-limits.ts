import type { ResponseHeaders } from "../../http/index.ts";

export interface Allowance {
  readonly unit: "requests" | "tokens";
  readonly remaining: number;
  readonly limit?: number;
  readonly resetInMs?: number;
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(?:\d+(?:\.\d+)?(?:ms|[smhd]))+$/;
const WAIT_IN_WORDS = /(?:try again|retry) (?:in|after) ((?:[\d.]{1,12}(?:ms|[smh])){1,3}\b|[\d.]{1,12}(?= ?sec))/i;

const ALLOWANCE_HEADERS = (
  [
    ["requests", "x-ratelimit-*-requests"],
    ["tokens", "x-ratelimit-*-tokens"],
    ["requests", "x-ratelimit-*"],
    ["requests", "anthropic-ratelimit-requests-*"],
    ["tokens", "anthropic-ratelimit-tokens-*"],
    ["tokens", "anthropic-ratelimit-input-tokens-*"],
  ] as const
).map(([unit, pattern]) => ({
  unit,
  remaining: pattern.replace("*", "remaining"),
  limit: pattern.replace("*", "limit"),
  reset: pattern.replace("*", "reset"),
}));

/** Milliseconds from now, given seconds, a duration such as "6m0s", a date, or a Unix time in either unit. */
export function parseWait(text: string, now: number): number | undefined {
  if (DURATION.test(text)) {
    const terms = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
    return terms.reduce((sum, [, amount, unit]) => sum + Number(amount) * (UNIT_MS[unit as string] as number), 0);
  }
  const number = numberIn(text);
  if (number !== undefined && number < 1e9) return number * 1_000;
  const moment = number === undefined ? dateIn(text) : number < 1e12 ? number * 1_000 : number;
  return Number.isNaN(moment) ? undefined : Math.max(0, moment - now);
}

export function allowancesIn(headers: ResponseHeaders, now: number): Allowance[] {
  const allowances: Allowance[] = [];
  for (const names of ALLOWANCE_HEADERS) {
    if (headers[names.remaining] === undefined) continue;
    const remaining = numberIn(headerIn(headers, names.remaining));
    const resetInMs = parseWait(headerIn(headers, names.reset), now);
    if (remaining === undefined) continue;
    allowances.push({ unit: names.unit, remaining, resetInMs, limit: numberIn(headerIn(headers, names.limit)) });
  }
  return allowances;
}

/** The wait that a refusal asks for, from the most exact hint that it has. */
export function retryDelay(headers: ResponseHeaders, body: string, now: number): number | undefined {
  const inBody = /"retryDelay":\s*"([\d.]+s)"/.exec(body)?.[1] ?? WAIT_IN_WORDS.exec(body)?.[1] ?? "";
  const spent = allowancesIn(headers, now).flatMap(({ remaining, resetInMs }) =>
    remaining === 0 ? (resetInMs ?? []) : [],
  );
  return (
    numberIn(headerIn(headers, "retry-after-ms")) ??
    parseWait(headerIn(headers, "retry-after"), now) ??
    parseWait(inBody, now) ??
    (spent.length > 0 ? Math.max(...spent) : undefined)
  );
}

export function headerIn(headers: ResponseHeaders, name: string): string {
  const value = headers[name];
  return (Array.isArray(value) ? value[0] : value)?.trim() ?? "";
}

function numberIn(text: string): number | undefined {
  return /^\d+(\.\d+)?$/.test(text) ? Number(text) : undefined;
}

/** `Date.parse` alone finds a date in "-1". */
function dateIn(text: string): number {
  return /\d\d:\d\d/.test(text) ? Date.parse(text) : Number.NaN;
}
