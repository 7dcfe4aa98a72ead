// Builds dist/: the code, its types and the page.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const ROOT = join(import.meta.dirname, "..");

interface Manifest {
  readonly exports: Record<string, string | { readonly "glassloop-source": string }>;
}

/** One file for each entry point and a few shared chunks, because Node takes longer to find modules than to run them. */
export async function bundle(outdir: string): Promise<void> {
  const manifest: Manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const entries = Object.values(manifest.exports).flatMap((entry) =>
    typeof entry === "string" ? [] : entry["glassloop-source"],
  );
  await build({
    absWorkingDir: ROOT,
    entryPoints: [...entries, "./src/cli/bin.ts"],
    outbase: "src",
    outdir,
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    packages: "external",
    format: "esm",
    platform: "node",
    target: "node20.20",
    logLevel: "warning",
  });
}

function runTool(script: string, ...args: string[]): void {
  execFileSync(process.execPath, [join("node_modules", script), ...args], { cwd: ROOT, stdio: ["ignore", 2, 2] });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  rmSync(join(ROOT, "dist"), { recursive: true, force: true });
  await bundle(join(ROOT, "dist"));
  runTool("typescript-native/bin/tsc", "--project", "tsconfig.build.json");
  runTool("vite/bin/vite.js", "build", "web", "--logLevel", "warn");
}
