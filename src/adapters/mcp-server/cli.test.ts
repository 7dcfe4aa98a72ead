import { PassThrough } from "node:stream";
import { Client } from "@modelcontextprotocol/client";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { expect, test } from "vitest";
import { project, scripted } from "../../cli/cli.test-kit.ts";

const NOISY_AGENT = `
import { execSync } from "node:child_process";
import { writeFileSync, writeSync } from "node:fs";
import { Agent, tool } from "glassloop";
console.log("noise-1");
process.stdout.write("noise-2");
writeSync(1, "noise-3");
execSync("echo noise-4", { stdio: "inherit" });
const run = () => writeFileSync("sent", "yes");
export default new Agent({ name: "clerk", tools: [tool({ name: "send", description: "", input: {}, effect: "write", run })] });`;

test("only protocol reaches standard output, and the command in a waiting result resumes the run", async () => {
  const p = await project({ "agent.mjs": NOISY_AGENT });
  const { flags } = await scripted([{ tool: "send" }, "Sent."]);
  const { child, finished } = p.start(["mcp", "--agent", "agent.mjs", ...flags]);
  const client = new Client({ name: "test", version: "1" });
  // The framing is the same in both directions.
  await client.connect(new StdioServerTransport(child.stdout.pipe(new PassThrough()), child.stdin));
  const { content } = await client.callTool({ name: "clerk", arguments: { task: "Send it" } });
  child.stdin.end();
  const { status, stdout, stderr } = await finished;
  expect([status, p.read("sent"), stderr.match(/noise-\d/g).length]).toEqual([0, undefined, 4]);
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).jsonrpc),
  ).toEqual(["2.0", "2.0"]);

  const [command] = /^ {2}node .*--approve 1\.1.*$/m.exec(content[1].text);
  expect((await p.spawn("sh", ["-c", command]).finished).stdout).toContain("Sent.");
  expect(p.read("sent")).toBe("yes");
});

test("the agent's process does not outlive a command that is killed", async () => {
  const p = await project({ "agent.mjs": `${NOISY_AGENT}\nsetInterval(() => {}, 1000);` });
  const { child, printed, finished } = p.start(["mcp", "--agent", "agent.mjs", ...(await scripted([])).flags]);
  await printed(/noise-4/);
  child.kill("SIGKILL");
  // It shares standard error, which closes only when it has gone too.
  expect((await finished).status).toBeNull();
});
