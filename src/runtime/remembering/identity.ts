import { createHash } from "node:crypto";
import { DEFAULT_USER } from "../../core/index.ts";

export { DEFAULT_USER };

export function ownerOf({ userId }: { readonly userId?: string }): string {
  return userId ?? DEFAULT_USER;
}

/** The same parts give the same id, so a write that is repeated after a crash leaves one memory. */
export function memoryId(...parts: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 12);
}
