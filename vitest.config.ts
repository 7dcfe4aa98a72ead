import { availableParallelism } from "node:os";
import { defaultServerConditions } from "vite";
import { defineConfig } from "vitest/config";

const REAL_MODEL = "**/*.model.test.ts";

export default defineConfig({
  // Tests and examples that import "glassloop" get the source, so nothing has to be built first.
  // "module" is for bundlers, and picks builds of some packages that Node cannot load.
  ssr: {
    resolve: { conditions: ["glassloop-source", ...defaultServerConditions.filter((name) => name !== "module")] },
  },
  test: {
    testTimeout: 30_000,
    hookTimeout: 60_000,
    // Many tests wait on processes and sockets, so one more than there are cores keeps the cores busy.
    maxWorkers: availableParallelism() + 1,
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          globalSetup: "src/stores/postgres/server.test-kit.ts",
          include: ["**/*.test.ts"],
          exclude: [REAL_MODEL, "**/node_modules/**", "dist/**"],
        },
      },
      {
        extends: true,
        test: {
          name: "model",
          include: [REAL_MODEL],
          exclude: ["**/node_modules/**"],
          testTimeout: 300_000,
          hookTimeout: 300_000,
          fileParallelism: false,
        },
      },
    ],
  },
});
