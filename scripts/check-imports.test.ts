import { expect, test } from "vitest";
import { violations } from "./check-imports.ts";

test.each([
  ["src/core/fold.ts", 'import { x } from "node:fs";'],
  ["src/core/fold.ts", "const now = Date.now();"],
  ["src/models/a/b.ts", 'import {\n  x,\n} from "../../protocols/index.ts";'],
  ["src/tools/a.ts", 'const { x } = await import("../runtime/agent.ts");'],
  ["src/dispatch/a.ts", 'export type { X } from "../server/index.ts";'],
  ["src/runtime/a.ts", 'import { Agent } from "../index.ts";'],
  ["web/src/App.vue", 'import { x } from "../../src/runtime/agent.ts";'],
  ["examples/a.ts", 'import { x } from "../src/core/index.ts";'],
  ["src/new-folder/a.ts", ""],
])("%s may not hold %j", (path, source) => {
  expect(violations(path, source)).toHaveLength(1);
});

test("imports that point inwards pass", () => {
  const source = 'import { a } from "../core/index.ts";\nimport { b } from "../stores/x.ts";\nimport c from "undici";';
  expect(violations("src/memory/a.ts", source)).toEqual([]);
});
