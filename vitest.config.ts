import { defaultServerConditions } from "vite";
import { defineConfig } from "vitest/config";

const REAL_MODEL = "**/*.model.test.ts";

export default defineConfig({
  // Tests and examples that import "glassloop" get the source, so nothing has to be built first.
  ssr: { resolve: { conditions: ["glassloop-source", ...defaultServerConditions] } },
  test: {
    testTimeout: 30_000,
    hookTimeout: 60_000,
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
