// Writes api-report.md: all that the package exports, its flags and its routes. With `--check` it fails when the file is out of date.
// Either way it fails on an export that no user doc names. It reads the built types, so build first.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import ts from "typescript";
import { createProgram } from "../src/cli/program.ts";
import { Agent, memoryStore } from "../src/index.ts";
import { createHandler } from "../src/server/index.ts";
import { scriptedModel } from "../src/testing/index.ts";

const ROOT = join(import.meta.dirname, "..");
const REPORT = join(ROOT, "api-report.md");

const manifest: { exports: Record<string, { types?: string }> } = JSON.parse(
  readFileSync(join(ROOT, "package.json"), "utf8"),
);
const entries = Object.entries(manifest.exports).flatMap(([subpath, { types }]) =>
  types ? [{ name: `glassloop${subpath.slice(1)}`, file: join(ROOT, types) }] : [],
);
const program = ts.createProgram(
  entries.map(({ file }) => file),
  { module: ts.ModuleKind.NodeNext, skipLibCheck: true },
);
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true });
const listed = new Set<ts.Node>();
const referenced: ts.Node[] = [];

/** Our own top-level declarations of a symbol. */
function declarationsOf(symbol: ts.Symbol | undefined): ts.Node[] {
  const target = symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  return (target?.declarations ?? [])
    .map((node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
    .filter((node) => node.parent && ts.isSourceFile(node.parent) && node.parent.fileName.includes("/dist/types/"))
    .filter((node) => !node.getSourceFile().fileName.includes("/node_modules/"));
}

function print(declaration: ts.Node): string[] {
  if (listed.has(declaration)) return [];
  listed.add(declaration);
  const collect = (node: ts.Node): void => {
    if (ts.isIdentifier(node)) referenced.push(...declarationsOf(checker.getSymbolAtLocation(node)));
    ts.forEachChild(node, collect);
  };
  collect(declaration);
  const text = printer.printNode(ts.EmitHint.Unspecified, declaration, declaration.getSourceFile());
  return [text.replace(/^(?:export )?(?:declare )?/, "").replaceAll("    ", "  ")];
}

function section(title: string, language: string, lines: readonly string[]): string {
  return `## ${title}\n\n\`\`\`${language}\n${lines.join("\n")}\n\`\`\`\n`;
}

function exportsOf(file: string): ts.Symbol[] {
  const source = program.getSourceFile(file);
  const module = source && checker.getSymbolAtLocation(source);
  if (!module) throw new Error(`${file} is missing. Run npm run build.`);
  return checker.getExportsOfModule(module).sort((left, right) => left.name.localeCompare(right.name, "en"));
}

/** The names that the user docs show as code: imported by a sample, or opening a span in backticks. */
function documentedNames(): Set<string> {
  const pages = readdirSync(join(ROOT, "docs"))
    .filter((file) => file.endsWith(".md") && file !== "architecture.md")
    .map((file) => join("docs", file));
  const text = ["README.md", ...pages].map((page) => readFileSync(join(ROOT, page), "utf8")).join("\n");
  const imports = Array.from(text.matchAll(/^import (?:type )?\{([^}]*)\} from "glassloop/gm), ([, names]) => names);
  const spans = text.replace(/```.*?```/gs, "").match(/`[^`\n]+`/g) ?? [];
  const opening = spans.map((span) => /^`(?:await |new )?(\w+)[`(<]/.exec(span)?.[1]);
  return new Set([...imports, ...opening].join(" ").match(/\w+/g));
}

function entrySection({ name, file }: { name: string; file: string }): string {
  const lines = exportsOf(file).flatMap((symbol) => {
    const printed = declarationsOf(symbol).flatMap(print);
    return printed.length > 0 ? printed : `export { ${symbol.name} };`;
  });
  return section(name, "ts", lines);
}

function commandLines(command: Command, prefix = ""): string[] {
  const name = `${prefix}${command.name()}`;
  const operands = command.registeredArguments.map((each) => (each.required ? `<${each.name()}>` : `[${each.name()}]`));
  const flags = command.options.map((option) => `  ${option.flags}`);
  return [
    [name, ...operands].join(" "),
    ...flags,
    ...command.commands.flatMap((each) => commandLines(each, `${name} `)),
  ];
}

/** Asked of a running app, whose router and OpenAPI document are made from one list. */
async function routeLines(): Promise<string[]> {
  const handler = await createHandler(new Agent({ model: scriptedModel([]), store: memoryStore() }), {
    log: false,
    auth: false,
  });
  const response = await handler.fetch(new Request("http://localhost/openapi.json"));
  const { paths } = (await response.json()) as { paths: Record<string, object> };
  await handler.close();
  return Object.entries(paths)
    .sort(([left], [right]) => left.localeCompare(right, "en"))
    .flatMap(([path, operations]) => Object.keys(operations).map((method) => `${method.toUpperCase()} ${path}`));
}

const sections = entries.map(entrySection);
const implied: string[] = [];
// Printing one declaration may bring in more.
for (const declaration of referenced) implied.push(...print(declaration));
const report = [
  "# Public surface\n\nWritten by `npm run api`. What the user docs show keeps working, and is broken only where users gain,\n" +
    "with the upgrade step in [the changelog](CHANGELOG.md). All else that is listed here may change.\n",
  ...sections,
  section("Types that those refer to", "ts", implied.sort()),
  section("Command line", "text", commandLines(createProgram())),
  section("HTTP routes", "text", await routeLines()),
].join("\n");

if (!process.argv.includes("--check")) writeFileSync(REPORT, report);
else if (readFileSync(REPORT, "utf8") !== report) {
  console.error("The public surface has changed. Run npm run api, and review the difference in api-report.md.");
  process.exitCode = 1;
}

const documented = documentedNames();
for (const { name, file } of entries) {
  const missing = exportsOf(file).flatMap((symbol) => (documented.has(symbol.name) ? [] : symbol.name));
  if (missing.length === 0) continue;
  console.error(`No doc names these exports of ${name}: ${missing.join(", ")}. Add them to docs/api.md, or drop them.`);
  process.exitCode = 1;
}
