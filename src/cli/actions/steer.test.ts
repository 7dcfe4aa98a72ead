import { spawnSync } from "node:child_process";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, scripted } from "../cli.test-kit.ts";
import { shellCommand } from "../resume-command.ts";

const write = (path: string) => ({ tool: "write_file", input: { path, content: "hello" } });
const runIdIn = (trace: string) => /Run (\w+)/.exec(trace)[1];
const said = ({ messages }) => JSON.stringify(messages.filter(({ role }) => role === "user"));

/** A reply that is held back until the test lets it go. */
function held(reply) {
  let release = () => {};
  const released = new Promise((resolve) => (release = () => resolve(reply)));
  return Object.assign(() => released, { release });
}

test("piped words neither cancel nor grant an approval, and reach the model after it", async () => {
  const { flags, requests } = await scripted([write("a.txt"), "订好了"]);
  const { cli, read } = await project();
  const chat = ["chat", "--thread", "t", ...flags];
  const id = runIdIn((await cli(chat, { stdin: "订票\n" })).stderr);
  const { status, stderr } = await cli(chat, { stdin: "确认，订吧\n" });
  expect([status, read("a.txt"), requests.length]).toEqual([3, undefined, 1]);
  expect(stderr).toMatch(/Words settle nothing.*1\.1 write_file needs approval.*--approve 1\.1/s);
  expect(await cli(["resume", id, "--approve", "1.1"])).toMatchObject({ status: 0, stdout: "订好了\n" });
  expect([read("a.txt"), said(requests[1])]).toEqual(["hello", expect.stringContaining("确认，订吧")]);
});

test("another process steers a run, and its words after the end start the next", async () => {
  const first = held("Paris");
  const { flags, requests } = await scripted([first, "巴黎", "再见"]);
  const { cli, start } = await project();
  const running = start(["run", "go", "--label", "team=a", ...flags]);
  const [, id] = await running.printed(/Run (\w+).*sent to/s);
  expect(await cli(["steer", id, "用中文"])).toMatchObject({ status: 0, stdout: "" });
  first.release();
  expect(await running.finished).toMatchObject({ stdout: "巴黎\n", stderr: expect.stringMatching(/steered +用中文/) });
  expect(await cli(["steer", id, "谢谢"])).toMatchObject({ status: 0, stdout: "再见\n" });
  expect(said(requests[2])).toMatch(/go.*用中文.*谢谢/);
  expect((await cli(["runs", "--label", "team=a"])).stdout).toMatch(/\[team=a\] 谢谢\n.*\[team=a\] go/);
});

test("a rule approves by where a path really leads", async () => {
  const paths = ["reports/a.md", "reports/../b.md", "reports/out/c.md", "reports/link.md", "in/d.md"];
  const { flags } = await scripted([
    { calls: [write(paths[0]), write(paths[4])] },
    { calls: paths.slice(1, 4).map(write) },
  ]);
  const { cli, folder, read } = await project({ "reports/.keep": "", "src/main.ts": "code" });
  symlinkSync("../src", join(folder, "reports/out"));
  symlinkSync("../src/main.ts", join(folder, "reports/link.md"));
  symlinkSync("reports", join(folder, "in"));
  const { stdout, stderr } = await cli(["run", "go", "--auto-approve", "write_file:reports/**", "--json", ...flags]);
  expect(stderr).toContain("1.1 approved by the rule write_file:reports/**");
  expect(JSON.parse(stdout).pending.map(({ input }) => input.path)).toEqual(paths.slice(1, 4));
  expect(["reports/a.md", "reports/d.md", "src/main.ts"].map(read)).toEqual(["hello", "hello", "code"]);
});

test("a handoff is resumed on its own model, and its attachment is saved inside the folder", async () => {
  const desk = await scripted([{ tool: "transfer_to_billing" }]);
  const billing = await scripted([{ tool: "refund" }, "refunded"]);
  const { cli, folder, read } = await project({
    "agent.mjs": `import { Agent, tool, toolResult } from "glassloop";
      const attachments = [{ name: "../收据.txt", mediaType: "text/plain", data: Buffer.from("paid") }];
      const refund = tool({ name: "refund", description: "", input: { type: "object" }, effect: "write",
        run: (_, { progress }) => (progress("half way"), toolResult("ok", { attachments })) });
      const billing = new Agent({ name: "billing", tools: [refund], model: "big", modelSettings: { baseURL: "${billing.baseURL}" } });
      export default new Agent({ name: "desk", tools: [billing.asHandoff()] });`,
  });
  const { stderr } = await cli(["run", "go", "--agent", "agent.mjs", ...desk.flags]);
  expect(stderr).toMatch(/handoff +from desk to billing/);
  const resumed = await cli(["resume", runIdIn(stderr), "--approve", "all", "--agent", "agent.mjs"]);
  expect(resumed.stderr).toMatch(
    /^● Resumed.*progress +2\.1 half way.*attachment .*收据\.txt · text\/plain · 4 bytes/s,
  );
  await cli(["show", runIdIn(stderr), "--save-attachments", "files"]);
  expect(readdirSync(join(folder, "files")).map((name) => read(`files/${name}`))).toEqual(["paid"]);
});

// util-linux's `script` lends a terminal.
const hasTerminal = spawnSync("script", ["-qec", "true", "/dev/null"]).status === 0;

test.skipIf(!hasTerminal && !process.env.CI)(
  "on a terminal, typing steers, and no words settle an approval",
  async () => {
    const first = held(write("a.txt"));
    const { flags, requests } = await scripted([first, "all done"]);
    const { spawn, bin, read } = await project();
    const command = `exec ${shellCommand([process.execPath, bin, "chat", ...flags])}`;
    const { child, printed, finished } = spawn("script", ["-qec", command, "/dev/null"], { env: { NO_COLOR: "1" } });
    const typeAfter = (shown: RegExp, keys: string) => printed(shown).then(() => child.stdin.write(keys));
    await typeAfter(/you ›/, "订票\r");
    await typeAfter(/sent to.*type to steer/s, "靠窗\r");
    await typeAfter(/steered +靠窗/, "y");
    await printed(/you › y/).then(first.release);
    await typeAfter(/needs approval.*you › .*y/s, "\r");
    await typeAfter(/Words settle nothing.*\[y\]es.*›/s, "确认，订吧\r");
    await typeAfter(/Words settle nothing: 1\.1 write_file needs approval.*›/s, "l\r");
    await typeAfter(/Still waiting.*you ›/s, "好的\r");
    await printed(/1\.1 write_file needs approval.*\[y\]es.*›/s);
    expect([read("a.txt"), requests.length]).toEqual([undefined, 1]);
    child.stdin.write("y\r");
    await typeAfter(/all done.*you ›/s, "\x04");
    expect([(await finished).status, read("a.txt")]).toEqual([0, "hello"]);
    expect(said(requests[1])).toMatch(/订票.*靠窗.*y.*确认，订吧.*好的/);
  },
);
