import { expect, test } from "vitest";
import { circles, violations } from "./check-imports.ts";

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

test.each(['import { a } from "../a.ts";', 'import type { A } from "../a.ts";', 'const a = await import("../a.ts");'])(
  "a circle that is closed by %j is named",
  (closing) => {
    const sources = new Map([
      ["src/a.ts", 'import { b } from "./b.ts";\nimport { c } from "./x/c.ts";'],
      ["src/b.ts", 'export * from "./x/c.ts";'],
    ]);
    expect(circles(sources.set("src/x/c.ts", ""))).toEqual([]);
    expect(circles(sources.set("src/x/c.ts", closing))).toEqual([
      "import circle: src/a.ts -> src/b.ts -> src/x/c.ts -> src/a.ts",
    ]);
  },
);
