// Installs the package outside the checkout, as a user would, from `npm pack` and from a git URL, and uses it.
import { ok, strictEqual } from "node:assert";
import { execFile } from "node:child_process";
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { scriptedEndpoint } from "../src/testing/index.ts";

const ROOT = join(import.meta.dirname, "..");
const SIZE_LIMIT_MB = 50;
const { exports: entries, devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

const AGENT_FILE = `import { Agent, tool } from "glassloop";
import { z } from "zod";

const double = tool({
  name: "double",
  description: "Twice a number",
  input: z.object({ value: z.number() }),
  effect: "read",
  run: ({ value }) => {
    // @ts-expect-error: the input is typed from the schema
    value.length;
    return value * 2;
  },
});
export default new Agent({ tools: [double] });
`;

const sh = async (cwd: string, command: string, ...args: string[]): Promise<string> =>
  (await promisify(execFile)(command, args, { cwd })).stdout.trim();

function megabytesIn(folder: string): number {
  const sizes = readdirSync(folder, { recursive: true }).map((file) => lstatSync(join(folder, String(file))));
  return sizes.reduce((sum, each) => sum + (each.isFile() ? each.size : 0), 0) / 1e6;
}

async function useFrom(source: string, project: string, baseURL: string): Promise<void> {
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "type": "module", "private": true }');
  await sh(project, "npm", "install", "--no-audit", "--no-fund", source);
  const megabytes = megabytesIn(join(project, "node_modules"));
  ok(megabytes < SIZE_LIMIT_MB, `The install is ${megabytes} MB.`);

  writeFileSync(join(project, "agent.ts"), AGENT_FILE);
  const flags = ["--agent", "agent.ts", "--model", "scripted", "--base-url", baseURL];
  strictEqual(await sh(project, "npx", "--no", "glassloop", "run", "Double 21", ...flags), "It is 42.");
  ok(readFileSync(join(project, "node_modules/glassloop/dist/web/index.html"), "utf8").includes("<script"));

  // Without the optional peers, every entry point but LangChain's must still load and type-check.
  const names = Object.keys(entries).filter((subpath) => !/json|langchain/.test(subpath));
  const imports = names.map((subpath) => `import "glassloop${subpath.slice(1)}";`).join("\n");
  writeFileSync(join(project, "entries.ts"), imports);
  await sh(project, process.execPath, "--input-type=module", "--eval", imports);
  await sh(
    project,
    "npm",
    "install",
    "--no-audit",
    "--no-fund",
    "--save-dev",
    `@types/node@${devDependencies["@types/node"]}`,
  );
  const strict = ["--strict", "--noEmit", "--module", "nodenext", "--types", "node"];
  await sh(
    project,
    process.execPath,
    join(ROOT, "node_modules/typescript-native/bin/tsc"),
    ...strict,
    "agent.ts",
    "entries.ts",
  );
  console.log(
    `From ${source.startsWith("git+") ? "a git URL" : "npm pack"}: ${megabytes.toFixed(1)} MB installed; the command and the types work.`,
  );
}

const scratch = mkdtempSync(join(tmpdir(), "glassloop-package-"));
const endpoint = await scriptedEndpoint(({ messages }) =>
  messages.at(-1)?.role === "tool"
    ? `It is ${/\d+/.exec(String(messages.at(-1)?.content))}.`
    : { tool: "double", input: { value: 21 } },
);
try {
  const tarball = (await sh(ROOT, "npm", "pack", "--silent", "--pack-destination", scratch)).split("\n").at(-1) ?? "";
  const commit = `git+${pathToFileURL(ROOT)}#${await sh(ROOT, "git", "rev-parse", "HEAD")}`;
  // Both end before their folders are removed, even when one fails.
  const outcomes = await Promise.allSettled([
    useFrom(join(scratch, tarball), join(scratch, "packed"), endpoint.baseURL),
    useFrom(commit, join(scratch, "cloned"), endpoint.baseURL),
  ]);
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
} finally {
  await endpoint.close();
  rmSync(scratch, { recursive: true });
}
