import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);
const MANIFEST = "glassloop/package.json";

export function packageVersion(): string {
  return require(MANIFEST).version;
}

export function builtPage(): string {
  return join(dirname(require.resolve(MANIFEST)), "dist", "web");
}
