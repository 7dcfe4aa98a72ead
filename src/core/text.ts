import { sliceText } from "./messages.ts";

/** One line of at most about `chars` characters. */
export function excerpt(text: string, chars = 240): string {
  const line = sliceText(text, 0, chars * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > chars || text.length > chars * 4 ? `${sliceText(line, 0, chars)}…` : line;
}

/** A whole number with commas. Not `toLocaleString`, whose first call loads megabytes of locale data. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${grouped(count)} ${count === 1 ? noun : plural}`;
}

/** "a, b and c", or "a, b, c and 7 more". */
export function listed(items: readonly (string | number)[], most = 6): string {
  const shown = items.length > most ? [...items.slice(0, most - 1), `${items.length - most + 1} more`] : items;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}` : shown.join("");
}

/** "step 2", "steps 2 and 5" or "steps 2 to 9". */
export function stepsNamed(steps: readonly number[]): string {
  const [first = 0] = steps;
  if (steps.length === 1) return `step ${first}`;
  const isRange = steps.length > 2 && steps.at(-1) === first + steps.length - 1;
  return `steps ${isRange ? `${first} to ${steps.at(-1)}` : listed(steps)}`;
}
