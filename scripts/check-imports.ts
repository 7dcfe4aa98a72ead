// Checks the import directions of docs/architecture.md, and that no imports form a circle. Tests may import anything.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

const PARTS = ["core", "http", "models", "protocols", "tools", "window", "safety", "stores", "memory"];
const RUNTIME = [...PARTS, "runtime"];
const LIBRARY = [...RUNTIME, "inspect", "evals", "telemetry", "adapters", "testing"];

/** What each folder may import, besides itself. */
const ALLOWED: Readonly<Record<string, readonly string[]>> = {
  ...Object.fromEntries(PARTS.map((part) => [part, ["core"]])),
  models: ["core", "http", "window"],
  tools: ["core", "http", "safety"],
  memory: ["core", "stores", "tools"],
  runtime: PARTS,
  inspect: RUNTIME,
  evals: [...RUNTIME, "inspect"],
  telemetry: RUNTIME,
  adapters: LIBRARY,
  testing: LIBRARY,
  dispatch: LIBRARY,
  server: [...LIBRARY, "dispatch"],
  cli: [...LIBRARY, "dispatch", "server", "entries"],
  entries: [...LIBRARY, "dispatch", "server"],
  client: ["core"],
  web: ["core", "client"],
  examples: [],
};

const IMPORT = /^\s*(?:import|export|\})[^"'\n`=(]*?["']([^"'\n]+)["'];$|\bimport\(\s*["']([^"'\n]+)["']/gm;
const IMPURE = /\b(?:Date\.now|new Date|Math\.random|performance\.|process\.\w|setTimeout|fetch\(|crypto\.)/;

function folderOf(path: string): string {
  const [top = "", second = "", ...rest] = path.split(sep);
  if (top !== "src") return top;
  return rest.length > 0 ? second : "entries";
}

function importsIn(source: string): string[] {
  return [...source.matchAll(IMPORT)].map(([, stated, loaded]) => stated ?? loaded ?? "");
}

/** The rules that one file breaks. `path` is from the root of the checkout. */
export function violations(path: string, source: string): string[] {
  const from = folderOf(path);
  const allowed = ALLOWED[from];
  if (!allowed) return [`${path}: ${from} has no place in the import rules`];
  const broken = from === "core" && IMPURE.test(source) ? [`${path}: the core uses no clock, randomness or I/O`] : [];
  for (const target of importsIn(source)) {
    const to = target.startsWith(".") ? folderOf(join(dirname(path), target)) : undefined;
    const fine =
      to === undefined ? from !== "core" : to === from || allowed.includes(to) || target.endsWith("package.json");
    if (!fine) broken.push(`${path}: ${from} may not import ${target}`);
  }
  return broken;
}

/** Files that import each other, counting imports of types and `import()`. `sources` holds each file's text by path. */
export function circles(sources: ReadonlyMap<string, string>): string[] {
  const found: string[] = [];
  const visited = new Set<string>();
  const visit = (path: string, trail: readonly string[]): void => {
    if (trail.includes(path)) found.push(`import circle: ${[...trail.slice(trail.indexOf(path)), path].join(" -> ")}`);
    if (visited.has(path)) return;
    visited.add(path);
    for (const target of new Set(importsIn(sources.get(path) ?? ""))) {
      // A component may hold itself, as a sub-agent's steps do.
      if (target.startsWith(".") && !target.endsWith(".vue")) visit(join(dirname(path), target), [...trail, path]);
    }
  };
  for (const path of sources.keys()) visit(path, []);
  return found;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const root = join(import.meta.dirname, "..");
  const files = ["src", "web", "examples"]
    .flatMap((top) => readdirSync(join(root, top), { recursive: true }).map((file) => join(root, top, String(file))))
    .filter(
      (file) => /\.(ts|vue)$/.test(file) && !/\.test(-kit|-d)?\.ts$|fixtures|node_modules|examples.next/.test(file),
    );
  const sources = new Map(files.map((file) => [relative(root, file), readFileSync(file, "utf8")]));
  const broken = [...[...sources].flatMap(([path, source]) => violations(path, source)), ...circles(sources)];
  console.log(broken.length > 0 ? broken.join("\n") : `The imports of ${files.length} files follow the rules.`);
  process.exitCode = broken.length > 0 ? 1 : 0;
}
