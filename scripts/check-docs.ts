// Type-checks and runs every TypeScript sample in the docs against the built package, and checks their links.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { transformSync } from "esbuild";
import { PROVIDERS } from "../src/models/providers.ts";
import { scriptedEndpoint } from "../src/testing/index.ts";

const ROOT = join(import.meta.dirname, "..");
// Inside the checkout, so that "glassloop" resolves to this package.
const SAMPLES = join(ROOT, ".cache/samples");
const run = promisify(execFile);

const pages = [".", "docs"].flatMap((folder) =>
  readdirSync(join(ROOT, folder))
    .filter((file) => file.endsWith(".md") && file !== "api-report.md")
    .map((file) => join(folder, file)),
);
const read = (page: string): string => readFileSync(join(ROOT, page), "utf8");

function brokenLinks(page: string): string[] {
  const prose = read(page).replace(/```.*?```|`[^`\n]*`/gs, "");
  return Array.from(prose.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)).flatMap(([link, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    const found = existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
    return found ? [] : `${page}: ${link} leads nowhere`;
  });
}

function anchorsOf(page: string): string[] {
  const headings = Array.from(read(page).matchAll(/^#+ (.*)$/gm), ([, heading = ""]) => heading.toLowerCase());
  return headings.map((heading) => heading.replace(/[^\p{L}\p{N} _-]/gu, "").replaceAll(" ", "-"));
}

/** Writes each sample of a page to a file named for its page and line. */
function extractSamples(page: string): string[] {
  const text = read(page);
  return Array.from(text.matchAll(/^```ts\n(.*?)^```/gms), ({ 1: code = "", index }) => {
    const file = join(SAMPLES, `${page.replace(/\W/g, "-")}-${text.slice(0, index).split("\n").length}`);
    writeFileSync(`${file}.ts`, code);
    writeFileSync(`${file}.mjs`, transformSync(code, { loader: "ts" }).code);
    return `${file}.mjs`;
  });
}

async function failureOf(
  what: string,
  args: string[],
  options: { cwd?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<string[]> {
  try {
    await run(process.execPath, args, { timeout: 60_000, ...options });
    return [];
  } catch (error) {
    const { stdout, stderr, killed } = error as { stdout: string; stderr: string; killed: boolean };
    return [`${what} ${killed ? "did not exit" : "failed"}:\n${stdout}${stderr}`];
  }
}

rmSync(SAMPLES, { recursive: true, force: true });
mkdirSync(SAMPLES, { recursive: true });
const samples = pages.flatMap(extractSamples);

function typeCheck(sources: readonly string[], index: number): Promise<string[]> {
  const project = join(SAMPLES, `tsconfig.${index}.json`);
  const options = { extends: "../../tsconfig.json", compilerOptions: { customConditions: [] } };
  writeFileSync(project, JSON.stringify({ ...options, files: sources, include: [] }));
  return failureOf("Type-checking", [join(ROOT, "node_modules/typescript-native/bin/tsc"), "--project", project]);
}

// A sample that adds to the package's types would change them for all that is compiled with it.
const sources = samples.map((file) => file.replace(/\.mjs$/, ".ts"));
const alone = sources.filter((file) => readFileSync(file, "utf8").includes("declare module"));
const groups = [sources.filter((file) => !alone.includes(file)), ...alone.map((file) => [file])];
const problems = [...pages.flatMap(brokenLinks), ...(await Promise.all(groups.map(typeCheck))).flat()];

// Every provider is this endpoint, so no sample can reach a real one. It makes one call, with no arguments, and answers.
const endpoint = await scriptedEndpoint(({ messages, tools = [] }) =>
  tools[0] && messages.at(-1)?.role === "user" ? { tool: tools[0].function.name } : "A scripted answer.",
);
const providers = PROVIDERS.flatMap(({ name, keyVariable }) => [
  [`${name.toUpperCase()}_BASE_URL`, endpoint.baseURL],
  ...(keyVariable ? [[keyVariable, "sample-key"]] : []),
]);
const env = { ...process.env, ...Object.fromEntries(providers), GLASSLOOP_MODEL: "deepseek/deepseek-flash" };
for (const sample of samples) {
  const cwd = mkdtempSync(join(tmpdir(), "glassloop-sample-"));
  problems.push(...(await failureOf(sample, [sample], { cwd, env })));
  rmSync(cwd, { recursive: true });
}
await endpoint.close();

console.log(
  problems.length > 0 ? problems.join("\n") : `${samples.length} samples in ${pages.length} pages compile and run.`,
);
process.exitCode = problems.length > 0 ? 1 : 0;
