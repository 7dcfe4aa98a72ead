// Fixes a failing test. Commands run unasked in the sandbox, and each edit waits for you. Kill it at any point, and
// `glassloop resume` goes on from there.
//
//   cp -r examples/fix-test/repo /tmp/shop && cd /tmp/shop
//   glassloop run "Fix the failing test." --agent $OLDPWD/examples/fix-test/agent.ts --model deepseek/deepseek-flash
//
// The built-in agent does the same with `--shell --shell-allow sandboxed`.
import { Agent } from "glassloop";
import { fileTools, readProject, shellTool } from "glassloop/tools";

export default new Agent({
  name: "fixer",
  project: await readProject(),
  tools: [...fileTools(), shellTool({ unasked: ["sandboxed"] })],
});
