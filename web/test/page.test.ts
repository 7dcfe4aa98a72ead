import { describe } from "vitest";
import { callTests } from "./calls.test-kit.ts";
import { chatTests } from "./chat.test-kit.ts";
import { chromiumPath, NO_CHROMIUM } from "./chromium.test-kit.ts";
import { decisionTests } from "./decisions.test-kit.ts";
import { inspectionTests } from "./inspection.test-kit.ts";
import { messageTests } from "./messages.test-kit.ts";
import { operatorTests } from "./operator.test-kit.ts";
import { reportTests } from "./reports.test-kit.ts";
import { safetyTests } from "./safety.test-kit.ts";
import { shareBrowserAndBuild } from "./stage.test-kit.ts";

const skipped = !chromiumPath && !process.env.CI;
if (skipped) process.stderr.write(`The page's browser tests are skipped. ${NO_CHROMIUM}\n`);

// One file, because files share neither a browser nor a build.
describe.skipIf(skipped)("the page", { timeout: 60_000 }, () => {
  shareBrowserAndBuild();
  describe("chat", chatTests);
  describe("messages", messageTests);
  describe("calls", callTests);
  describe("operator", operatorTests);
  describe("decisions", decisionTests);
  describe("inspection", inspectionTests);
  describe("reports", reportTests);
  describe("safety", safetyTests);
});
