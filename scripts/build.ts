// Builds dist/: the page, the code, the licences of what the code holds, and the types.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build, type Metafile, type Plugin } from "esbuild";
import { notices } from "./notices.ts";
import { wholeRuntime } from "./whole-runtime.ts";

const ROOT = join(import.meta.dirname, "..");

type Manifest = Record<"dependencies" | "devDependencies" | "peerDependencies", Record<string, string>> & {
  readonly exports: Record<string, string | { readonly "glassloop-source": string; readonly types: string }>;
};

const manifest: Manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const entries = Object.values(manifest.exports).filter((entry) => typeof entry !== "string");

const packageOf = (specifier: string): string => specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
const isPeer = (specifier: string): boolean => packageOf(specifier) in manifest.peerDependencies;

/** An ES module has no `require`, and a bundle in CommonJS has no `import.meta.url` to make one from. */
const builtinsWithoutRequire: Plugin = {
  name: "builtins-without-require",
  setup(builder) {
    builder.onResolve({ filter: /^[^.]/ }, ({ kind, path }) =>
      kind === "require-call" && (isBuiltin(path) || path.startsWith("node:"))
        ? { namespace: "builtin", path }
        : undefined,
    );
    builder.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule("${path}");`,
    }));
  },
};

/**
 * Calls each function of a `*.embed.ts` file now, and ships the result in its place. What such a function reads from
 * the disk then goes wherever the code goes, into a user's bundle too. `sources` gains the files of any bundled text.
 */
function embed(sources: string[]): Plugin {
  return {
    name: "embed",
    setup(builder) {
      builder.onLoad({ filter: /\.embed\.ts$/ }, async ({ path }) => {
        const functions: Record<string, () => unknown> = await import(pathToFileURL(path).href);
        const contents = Object.entries(functions)
          .map(([name, compute]) => `export const ${name} = () => (${JSON.stringify(compute())});`)
          .join("\n");
        for (const [, file = ""] of contents.matchAll(/\\n\/\/ (\S*node_modules\/[^\\]+)/g)) sources.push(file);
        return { contents };
      });
    },
  };
}

/** Imports that work in the checkout, and would fail for a user. */
function unsoundImports({ inputs }: Metafile): string[] {
  const problems = Object.entries(inputs).flatMap(([file, { imports }]) =>
    imports.flatMap(({ path, original = path, kind, external }) => {
      if (/^[.<]/.test(original) || isBuiltin(original) || original.startsWith("node:")) return [];
      const name = packageOf(original);
      const isOurs = file.startsWith("src/");
      if (isPeer(name)) return kind === "dynamic-import" ? [] : `${file} must load the optional ${name} with import().`;
      const isCovered = name in manifest.dependencies || (!external && (!isOurs || name in manifest.devDependencies));
      return isCovered ? [] : `${file} imports ${name}, which package.json does not provide.`;
    }),
  );
  return [...new Set(problems)];
}

/** A bundler lets a package be missing only where its import is inside a `try`. */
function withOptionalPeers(code: string): string {
  return code.replace(/\bimport\("([^".][^"]*)"\)/g, (call, specifier: string) =>
    isPeer(specifier) ? `(async () => { try { return await ${call}; } catch (error) { throw error; } })()` : call,
  );
}

/** `import()` of a CommonJS package gives its exports by name in Node, and only `default` from a chunk. */
function withNamedExports(code: string, { inputs, outputs }: Metafile): string {
  return code.replace(/\bimport\("\.[^"]*\/([^"/]+)"\)/g, (call, name: string) => {
    const [, { entryPoint = "" } = {}] = Object.entries(outputs).find(([path]) => path.endsWith(`/${name}`)) ?? [];
    return inputs[entryPoint]?.format === "cjs" ? `${call}.then((chunk) => ({ ...chunk.default, ...chunk }))` : call;
  });
}

/**
 * One file for each entry point, and chunks that load on use. Packages in `dependencies` and `peerDependencies` stay
 * outside. All others are copied in, without the parts that we do not use. Returns the files that went in.
 */
export async function bundle(outdir: string): Promise<string[]> {
  const embedded: string[] = [];
  const entryPoints = [...entries.map((entry) => entry["glassloop-source"]), "./src/cli/bin.ts"];
  const { metafile, outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints,
    outbase: "src",
    outdir,
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
    // Some packages' `main` is UMD, whose imports no bundler can follow.
    mainFields: ["module", "main"],
    // Or `ws` would look for two native add-ons, and `pino` for `require`.
    define: {
      "require.main": "undefined",
      "process.env.WS_NO_BUFFER_UTIL": "true",
      "process.env.WS_NO_UTF_8_VALIDATE": "true",
    },
    plugins: [builtinsWithoutRequire, embed(embedded), await wholeRuntime(ROOT, entryPoints)],
    format: "esm",
    platform: "node",
    target: "node20.20",
    logLevel: "warning",
    metafile: true,
    write: false,
  });
  const problems = unsoundImports(metafile);
  if (problems.length > 0) throw new Error(problems.join("\n"));
  for (const { path, text } of outputFiles) {
    mkdirSync(dirname(path), { recursive: true });
    const code = withOptionalPeers(withNamedExports(text, metafile));
    writeFileSync(path, code, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  return [...embedded, ...Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs))];
}

function runTool(script: string, ...args: string[]): void {
  execFileSync(process.execPath, [join("node_modules", script), ...args], { cwd: ROOT, stdio: ["ignore", 2, 2] });
}

/** Keeps only the declarations that an entry point leads to, which are about a quarter of them. */
function buildTypes(folder: string): void {
  runTool("typescript-native/bin/tsc", "--project", "tsconfig.build.json");
  const reached = new Set(entries.map(({ types }) => join(ROOT, types)));
  for (const file of reached) {
    for (const [, target] of readFileSync(file, "utf8").matchAll(/(?:from |import\(?\s*)"(\.[^"]+)\.[jt]s"/g)) {
      reached.add(resolve(dirname(file), `${target}.d.ts`));
    }
  }
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    if (name.endsWith(".d.ts") && !reached.has(join(folder, name))) rmSync(join(folder, name));
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const dist = join(ROOT, "dist");
  rmSync(dist, { recursive: true, force: true });
  runTool("vite/bin/vite.js", "build", "web", "--logLevel", "warn");
  const files = (await bundle(dist)).map((file) => join(ROOT, file));
  buildTypes(join(dist, "types"));
  writeFileSync(join(dist, "THIRD-PARTY-NOTICES.md"), notices(files, join(dist, "web/.vite/licenses.json")));
}
