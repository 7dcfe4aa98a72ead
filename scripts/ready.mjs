// @ts-check
// Makes a fresh or changed checkout ready: `install` its packages, then `build` it if asked.
// Plain JavaScript, because it runs before anything is installed. Its output goes to standard error.
import { execSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");

/** @type {(path: string) => number} */
const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** @type {(folder: string) => number[]} */
const changesIn = (folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((file) => changedAt(join(folder, String(file))));

/** @type {(what: string, command: string) => void} */
const run = (what, command) => {
  console.error(what);
  execSync(command, { cwd: root, stdio: ["ignore", 2, 2] });
};

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  run("Installing packages…", "npm ci --include=dev --ignore-scripts --prefer-offline --loglevel=error");
}
if (process.argv.includes("build")) {
  // The notices are written last, so a build that was cut short is done again.
  const stale = changedAt("dist/THIRD-PARTY-NOTICES.md") < Math.max(...changesIn("src"), ...changesIn("web"));
  if (stale) run("Building…", "npm run --silent build");
}
