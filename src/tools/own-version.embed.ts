import { createRequire } from "node:module";

export function ownVersion(): string {
  return createRequire(import.meta.url)("glassloop/package.json").version;
}
