import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defaultServerConditions } from "vite";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type Reporter, type TestSpecification } from "vitest/node";

const REAL_MODEL = "**/*.model.test.ts";
const BROWSER = "web/test/page.test.ts";

/** Files that start programs or use Postgres go first, so that the quick ones fill the cores while those wait. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isSlow = ({ moduleId }: TestSpecification): boolean =>
      /(cli|servers|processes)\.test-kit|skipPostgres|crashTrial/.test(readFileSync(moduleId, "utf8"));
    const sorted = await super.sort(files);
    return [...sorted.filter(isSlow), ...sorted.filter((file) => !isSlow(file))];
  }
}

/** A test that skips itself for want of a program would leave CI green with nothing checked. */
const failOnSkips: Reporter = {
  onTestRunEnd(modules) {
    if (modules[0]?.project.globalConfig.testNamePattern) return;
    for (const test of modules.flatMap(({ children }) => [...children.allTests("skipped")])) {
      console.error(`No test may be skipped in CI: ${test.module.relativeModuleId} > ${test.fullName}`);
      process.exitCode = 1;
    }
  },
};

export default defineConfig({
  // Tests and examples that import "glassloop" get the source, so nothing has to be built first.
  // "module" is for bundlers, and picks builds of some packages that Node cannot load.
  ssr: {
    resolve: { conditions: ["glassloop-source", ...defaultServerConditions.filter((name) => name !== "module")] },
  },
  test: {
    testTimeout: 30_000,
    hookTimeout: 60_000,
    // Many tests wait on processes and sockets, so it takes more workers than cores to keep the cores busy.
    maxWorkers: Math.min(availableParallelism() + 2, 8),
    experimental: { fsModuleCache: true, fsModuleCachePath: ".cache/vitest" },
    sequence: { sequencer: SlowFirst },
    ...(process.env.CI && { reporters: ["default", failOnSkips] }),
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          // Loading the source anew for each file would take longer than most files' tests.
          isolate: false,
          setupFiles: "scripts/between-files.test-kit.ts",
          globalSetup: "src/stores/postgres/server.test-kit.ts",
          include: ["**/*.test.ts"],
          exclude: [REAL_MODEL, BROWSER, "**/node_modules/**", "dist/**"],
        },
      },
      { extends: true, test: { name: "page", include: [BROWSER] } },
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
