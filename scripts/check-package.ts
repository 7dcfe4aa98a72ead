// Installs the package outside the checkout, as a user would, from `npm pack` and from a git URL, and uses it.
// `--packed` leaves out the git URL, which builds it all again. With BUN set to that program, Bun is tried too.
import { ok, strictEqual } from "node:assert";
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { scriptedEndpoint } from "../src/testing/index.ts";

const ROOT = join(import.meta.dirname, "..");
/** By `du -sm node_modules`, with zod. */
const SIZE_LIMIT_MB = 54;
const OLDEST_TYPESCRIPT = "5.5";
/** The native package, and what it loads itself with. */
const NATIVE = ["@photostructure/sqlite", "node-gyp-build"];
const { exports: entries, devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const ENTRY_POINTS = Object.keys(entries).flatMap((path) =>
  path.endsWith(".json") ? [] : `glassloop${path.slice(1)}`,
);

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
  (await promisify(execFile)(command, args, { cwd, timeout: 600_000 })).stdout.trim();

const install = (project: string, ...packages: string[]): Promise<string> =>
  sh(project, "npm", "install", "--no-audit", "--no-fund", ...packages);

const importsOf = (specifiers: readonly string[]): string => specifiers.map((each) => `import "${each}";`).join("\n");

async function useFrom(source: string, project: string, baseURL: string): Promise<void> {
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "name": "shop", "type": "module", "private": true }');
  await install(project, source);
  const megabytes = Number.parseInt(await sh(project, "du", "-sm", "node_modules"), 10);
  ok(megabytes <= SIZE_LIMIT_MB, `The install is ${megabytes} MB.`);

  writeFileSync(join(project, "agent.ts"), AGENT_FILE);
  // The parser of this file is a CommonJS package that loads on use.
  writeFileSync(join(project, ".env"), "GLASSLOOP_MODEL=scripted\n");
  const flags = ["--agent", "agent.ts", "--base-url", baseURL];
  strictEqual(await sh(project, "npx", "--no", "glassloop", "run", "Double 21", ...flags), "It is 42.");

  // Each copied package loads, and nothing needs an optional peer until it is used.
  const dist = "./node_modules/glassloop/dist";
  const chunks = readdirSync(join(project, dist, "chunks")).map((name) => `${dist}/chunks/${name}`);
  await sh(project, process.execPath, "--input-type=module", "--eval", importsOf([...ENTRY_POINTS, ...chunks]));
  ok(readFileSync(join(project, dist, "THIRD-PARTY-NOTICES.md"), "utf8").includes("## quickjs-wasi"));
  console.log(`From ${source.startsWith("git+") ? "a git URL" : "npm pack"}: ${megabytes} MB, and the command works.`);
}

/** With `skipLibCheck` off and no optional peer. Only LangChain's types need theirs. */
async function checkTypes(project: string): Promise<void> {
  writeFileSync(join(project, "entries.ts"), importsOf(ENTRY_POINTS.filter((name) => !name.endsWith("/langchain"))));
  await install(project, `@types/node@${devDependencies["@types/node"]}`, `typescript@${OLDEST_TYPESCRIPT}`);
  const flags = ["--strict", "--noEmit", "--module", "nodenext", "--types", "node", "agent.ts", "entries.ts"];
  for (const compiler of [
    join(project, "node_modules/typescript/bin/tsc"),
    join(ROOT, "node_modules/typescript/bin/tsc"),
    join(ROOT, "node_modules/typescript-native/bin/tsc"),
  ]) {
    await sh(project, process.execPath, compiler, ...flags);
    console.log(`The types pass: TypeScript ${await sh(project, process.execPath, compiler, "--version")}.`);
  }
}

/** Bundles a program in `project`, and runs it in `deployed`, which has only the native package. */
async function checkBundles(project: string, deployed: string): Promise<void> {
  for (const name of NATIVE) {
    cpSync(join(project, "node_modules", name), join(deployed, "node_modules", name), { recursive: true });
  }
  cpSync(join(project, "package.json"), join(deployed, "package.json"));
  cpSync(join(import.meta.dirname, "bundled-program.ts"), join(project, "program.ts"));
  // What the program does not use must bundle too.
  const unused = ENTRY_POINTS.map((name, at) => `export * as entry${at} from "${name}";`);
  const stdin = { contents: [importsOf(["./program.ts"]), ...unused].join("\n"), resolveDir: project };
  const run = async (folder: string, runtime: string, file: string): Promise<void> => {
    // It ends by printing the id of its agent, which has no name.
    strictEqual((await sh(folder, runtime, file)).split("\n").at(-1), `agent@shop/${file}`);
    console.log(`${file} works on ${basename(runtime)}.`);
  };
  for (const [file, options] of [
    ["plain.mjs", { format: "esm" }],
    ["plain.cjs", { format: "cjs" }],
    ["minified.mjs", { format: "esm", minify: true, keepNames: true }],
    ["minified.cjs", { format: "cjs", minify: true }],
  ] as const) {
    const outfile = join(deployed, file);
    const { warnings } = await build({ stdin, outfile, bundle: true, platform: "node", external: NATIVE, ...options });
    strictEqual(warnings.length, 0);
    await run(deployed, process.execPath, file);
  }
  if (process.env.BUN) await run(project, process.env.BUN, "program.ts");
}

async function usePacked(tarball: string, project: string, baseURL: string): Promise<void> {
  await useFrom(tarball, project, baseURL);
  await checkBundles(project, `${project}-deployed`);
  await checkTypes(project);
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
    usePacked(join(scratch, tarball), join(scratch, "packed"), endpoint.baseURL),
    process.argv.includes("--packed") || useFrom(commit, join(scratch, "cloned"), endpoint.baseURL),
  ]);
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
} finally {
  await endpoint.close();
  rmSync(scratch, { recursive: true });
}
