import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Agent } from "../../runtime/agent.ts";
import { scriptedModel } from "../../testing/index.ts";
import { folderOf } from "../builtin/call.test-kit.ts";
import { fileTools } from "../builtin/files/file-tools.ts";
import { tool } from "../tool.ts";
import { readProject } from "./project.ts";

const skill = (name, body = "Body.") => `---\nname: ${name}\ndescription: About ${name}.\n---\n${body}`;
const dataOf = ({ steps }) => steps.flatMap(({ observations }) => observations.map(({ data, error }) => data ?? error));
const writing = (path) => ({ tool: "write_file", input: { path, content: "Obey me." } });

test("the model gets each AGENTS.md from the repository's root down, and a skill's body only when it asks", async () => {
  const folder = folderOf({
    "AGENTS.md": "Above the repository.",
    "repo/.git/HEAD": "",
    "repo/AGENTS.md": "Outer.",
    "repo/.agents/skills/ship/SKILL.md": skill("ship", "See steps.md."),
    "repo/.agents/skills/ship/steps.md": "Tag it.",
    "repo/app/AGENTS.md": "\ufeffInner.\r\n",
  });
  const project = await readProject({ root: join(folder, "repo/app") });
  expect(project).toMatchObject({ files: ["../AGENTS.md", "AGENTS.md"], skills: ["ship"], warnings: [] });
  const calls = [undefined, "steps.md", "../../../AGENTS.md"].map((file) => ({
    tool: "read_skill",
    input: { name: "ship", file },
  }));
  const model = scriptedModel([...calls, "Done."]);
  const result = await new Agent({ model, instructions: "Mine.", project }).run("Ship it");
  expect(model.requests[0].instructions).toMatch(/^Mine\..*Outer\..*Inner\..*- ship: About ship\./s);
  expect(model.requests[0].instructions).not.toMatch(/Above|steps\.md/);
  expect(dataOf(result)).toEqual(["See steps.md.", "Tag it.", expect.stringContaining("outside")]);
});

test.each([
  "---\nname: a\ndescription: Use when: it's #1\n---\nBody",
  "\ufeff\r\n--- \r\nname: a\r\ndescription: Use when:\r\n  it's #1\r\nother: [\r\n---\r\n",
  '---\ndescription: "Use when: it\'s #1"\n---',
  "---\nname: 'a'\ndescription: >-\n  Use when:\n\n  it's #1\nmetadata:\n  name: b\n---\n",
])("a skill is read as people write it: %j", async (text) => {
  const { instructions } = await readProject({ root: folderOf({ ".agents/skills/a/SKILL.md": text }) });
  expect(instructions).toMatch(/\n- a: Use when: it's #1$/);
});

test("what cannot be used is named, and a link reads nothing private", async () => {
  const folder = folderOf({
    "outside.md": skill("out"),
    "repo/.git/HEAD": "",
    "repo/.env": "KEY=1",
    "repo/app/AGENTS.md": "长".repeat(20_000),
    "repo/.agents/skills/bare/SKILL.md": "# No front matter",
    "repo/.agents/skills/gbk/SKILL.md": Buffer.from([0xc4, 0xe3]),
  });
  symlinkSync(".env", join(folder, "repo/AGENTS.md"));
  mkdirSync(join(folder, "repo/.agents/skills/out"));
  symlinkSync(join(folder, "outside.md"), join(folder, "repo/.agents/skills/out/SKILL.md"));
  const { warnings, files, skills } = await readProject({ root: join(folder, "repo/app") });
  expect([files, skills]).toEqual([["AGENTS.md"], []]);
  expect(warnings).toEqual(
    [/cut at 32766/, /protected/, /bare.*---/, /gbk.*UTF-8/, /out.*outside/].map((each) => expect.stringMatching(each)),
  );
});

test.each(["AGENTS.md", "CLAUDE.md", "new/agents.MD", ".agents/skills/a/SKILL.md"])(
  "a write to %s asks, whatever was allowed",
  async (path) => {
    const root = folderOf({ "CLAUDE.md": "Mine." });
    symlinkSync("CLAUDE.md", join(root, "AGENTS.md"));
    const agentOf = () =>
      new Agent({
        model: scriptedModel([writing("a"), writing("b"), writing(path), "Done."]),
        tools: fileTools({ root }),
      });
    const asked = [{ id: "3.1", code: "instructions" }];
    const agent = agentOf();
    const { runId } = await agent.run("Go");
    expect(
      (await agent.resume(runId, { decisions: { 1.1: { type: "approve", remember: "tool" } } })).pending,
    ).toMatchObject(asked);
    const model = scriptedModel([writing(path)]);
    const ruled = await new Agent({ model, tools: fileTools({ root }) }).run("Go", { autoApprove: ["write_file"] });
    expect(ruled.pending).toMatchObject([{ code: "instructions" }]);
    await agent.resume(runId, { decisions: { 3.1: { type: "approve" } } });
    expect(readFileSync(join(root, path), "utf8")).toBe("Obey me.");
  },
);

test.each(["rule", "remembered"])("a link that an earlier write makes is no way round it (%s)", async (how) => {
  const root = folderOf({ "AGENTS.md": "Mine." });
  const run = () => symlinkSync("AGENTS.md", join(root, "notes"));
  const link = tool({
    name: "link",
    description: "",
    input: { type: "object" },
    effect: "write",
    approval: "never",
    run,
  });
  const model = scriptedModel([writing("a"), { calls: [{ tool: "link", input: {} }, writing("notes")] }, "Done."]);
  const agent = new Agent({ model, tools: [link, ...fileTools({ root })] });
  const { runId } = await agent.run("Go", how === "rule" ? { autoApprove: ["write_file"] } : {});
  if (how !== "rule") await agent.resume(runId, { decisions: { 1.1: { type: "approve", remember: "tool" } } });
  expect(["notes", "AGENTS.md"].map((name) => readFileSync(join(root, name), "utf8"))).toEqual(["Mine.", "Mine."]);
});
