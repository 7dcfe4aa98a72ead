import { createHash } from "node:crypto";
import type { RecalledMemory, StoredMemory } from "../../core/index.ts";
import { UsageError } from "../../core/index.ts";
import { spellingOf } from "../../memory/quoting.ts";

/** The runtime refuses a new run without a user, but the first release stored some, and they can be resumed. */
export function ownerOf({ userId }: { readonly userId?: string }): string {
  if (userId === undefined) throw new UsageError("This run has no userId, so it has no memory.");
  return userId;
}

/** The same parts give the same id, so a write that is repeated after a crash leaves one memory. */
export function memoryId(...parts: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 12);
}

/** The id that `remember` gives a text. */
export function rememberedId(text: string): string {
  return memoryId(spellingOf(text));
}

export function authorshipOf({ id, text, source }: StoredMemory): Pick<RecalledMemory, "savedIn"> {
  return source !== undefined && id === rememberedId(text) ? { savedIn: source } : {};
}
