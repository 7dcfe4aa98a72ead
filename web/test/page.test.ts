import { describe } from "vitest";
import { chatTests } from "./chat.test-kit.ts";
import { chromiumPath, NO_CHROMIUM } from "./chromium.test-kit.ts";
import { decisionTests } from "./decisions.test-kit.ts";
import { inspectionTests } from "./inspection.test-kit.ts";
import { safetyTests } from "./safety.test-kit.ts";
import { shareBrowserAndBuild } from "./stage.test-kit.ts";

const skipped = !chromiumPath && !process.env.CI;
if (skipped) process.stderr.write(`The page's browser tests are skipped. ${NO_CHROMIUM}\n`);

// One file, because files share neither a browser nor a build.
describe.skipIf(skipped)("the page", { timeout: 60_000 }, () => {
  shareBrowserAndBuild();
  describe("chat", chatTests);
  describe("decisions", decisionTests);
  describe("inspection", inspectionTests);
  describe("safety", safetyTests);
});
