import { UsageError } from "../core/index.ts";

export function checkNames(owner: string, options: object, names: readonly string[]): void {
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown) throw new UsageError(`${owner} has no option ${unknown}. It has: ${names.join(", ")}.`);
}
