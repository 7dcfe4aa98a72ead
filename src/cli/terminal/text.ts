const UNSAFE = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\p{Zl}\p{Zp}\p{Cs}]/gu;

/**
 * Text that cannot drive a terminal or reorder what is on it. Such characters are spelt out rather than dropped,
 * so that nothing in a request for approval is hidden from the person who reads it.
 */
export function safeText(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** As `safeText`, on one line. */
export function safeLine(text: string): string {
  return safeText(text).replace(/\s+/g, " ").trim();
}

/** Parses back to the same value, since JSON spells characters as `safeText` does. */
export function safeJson(value: unknown, indent?: number): string {
  return safeText(JSON.stringify(value, undefined, indent));
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours] = [Math.round(seconds / 60), Math.round(seconds / 3600)];
  if (seconds < 3600) return inUnits(seconds, 60, "min", "s");
  return minutes < 24 * 60 ? inUnits(minutes, 60, "h", "min") : inUnits(hours, 24, "d", "h");
}

function inUnits(count: number, per: number, large: string, small: string): string {
  return `${Math.floor(count / per)} ${large}${count % per > 0 ? ` ${count % per} ${small}` : ""}`;
}

export function localTime(at: number): string {
  return moment(at).slice(0, 16);
}

/** To the second and with its offset, since a log of it may be read in another zone. */
export function moment(at: number): string {
  const offset = -new Date(at).getTimezoneOffset() * 60_000;
  const zone = `${offset < 0 ? "-" : "+"}${new Date(Math.abs(offset)).toISOString().slice(11, 16)}`;
  return `${new Date(at + offset).toISOString().slice(0, 19).replace("T", " ")} ${zone}`;
}

/** A deadline, as seen from `now`. */
export function deadline(at: number, now: number): string {
  return `${moment(at)} (${at > now ? `in ${duration(at - now)}` : `${duration(now - at)} ago`})`;
}

export function dotted(...parts: readonly (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}
