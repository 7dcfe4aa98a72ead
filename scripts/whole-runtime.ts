import { readFileSync } from "node:fs";
import { posix, relative } from "node:path";
import { build, type Plugin } from "esbuild";

const MAIN = "src/index.ts";

/**
 * Keeps all that the main entry point loads in a few chunks. esbuild makes a chunk for each set of entry points that
 * share code, which here would be fifty, and Node spends a quarter of our loading time on opening them. So a file that
 * imports any of that code is made to import all of it. The core stays apart, for the client and for `--help`.
 */
export async function wholeRuntime(root: string, entryPoints: readonly string[]): Promise<Plugin> {
  const { metafile } = await build({
    ...{ absWorkingDir: root, entryPoints: [...entryPoints], outdir: "unused", packages: "external" },
    ...{ bundle: true, splitting: true, format: "esm", platform: "node", metafile: true, write: false },
  });
  const importsOf = (file: string): string[] =>
    (metafile.inputs[file]?.imports ?? []).flatMap(({ kind, path, external }) =>
      kind === "import-statement" && !external ? path : [],
    );
  const loaded = new Set([MAIN]);
  for (const file of loaded) for (const path of importsOf(file)) loaded.add(path);
  const isRuntime = (file: string): boolean => loaded.has(file) && !file.startsWith("src/core/");
  return {
    name: "whole-runtime",
    setup(builder) {
      builder.onLoad({ filter: /\.ts$/ }, ({ path }) => {
        const file = relative(root, path).replaceAll("\\", "/");
        if (loaded.has(file) || !importsOf(file).some(isRuntime)) return undefined;
        const main = `./${posix.relative(posix.dirname(file), MAIN)}`;
        return { loader: "ts", contents: `import "${main}";${readFileSync(path, "utf8")}` };
      });
    },
  };
}
