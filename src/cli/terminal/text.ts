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
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function localTime(at: number): string {
  const shifted = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 16).replace("T", " ");
}

export function dotted(...parts: readonly (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}
