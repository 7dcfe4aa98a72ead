import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, relative, resolve } from "node:path";
import { UsageError } from "../../core/index.ts";
import { shellCommand } from "../resume-command.ts";
import { FIRST_TASK, starterFiles } from "../starter.ts";
import { print } from "../terminal/output.ts";

const BORROWED = ["zod", "jiti"];
/** Files that a folder may well have, and that the project runs without. */
const OPTIONAL = [".gitignore", ".env.example"];

export async function init(folder: string): Promise<void> {
  const require = createRequire(import.meta.url);
  const installation = dirname(require.resolve("glassloop/package.json"));
  const manifest = JSON.parse(readFileSync(join(installation, "package.json"), "utf8"));
  const name =
    basename(resolve(folder))
      .toLowerCase()
      .replace(/[^a-z\d]+/g, "-")
      .replace(/^-|-$/g, "") || "my-agent";
  const borrowed = Object.fromEntries(BORROWED.map((each) => [each, manifest.dependencies[each]]));
  const files = starterFiles(name, { glassloop: `file:${installation}`, ...borrowed });

  const present = Object.keys(files).filter((file) => existsSync(join(folder, file)));
  const inTheWay = present.filter((file) => !OPTIONAL.includes(file));
  if (inTheWay.length > 0) {
    throw new UsageError(
      `${resolve(folder)} has ${inTheWay.join(", ")} already. Name a new folder: glassloop init my-agent`,
    );
  }
  mkdirSync(folder, { recursive: true });
  const written = Object.entries(files).filter(([file]) => !present.includes(file));
  for (const [file, content] of written) writeFileSync(join(folder, file), content, { flag: "wx" });

  // Links let the project run before any `npm install`. Windows allows them only to some users.
  const canLink = process.platform !== "win32" && !existsSync(join(folder, "node_modules"));
  if (canLink) {
    mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
    symlinkSync(installation, join(folder, "node_modules/glassloop"));
    symlinkSync(join("../glassloop", manifest.bin.glassloop), join(folder, "node_modules/.bin/glassloop"));
    for (const each of BORROWED) {
      symlinkSync(dirname(require.resolve(`${each}/package.json`)), join(folder, "node_modules", each));
    }
  }
  const steps = [
    ...(relative(".", folder) ? [shellCommand(["cd", folder])] : []),
    ...(canLink ? [] : ["npm install"]),
    "npm test",
    `npm start -- "${FIRST_TASK}"`,
  ];
  print(`Wrote ${written.map(([file]) => file).join(", ")}.`);
  if (present.length > 0) print(`Kept your ${present.join(", ")}. Git should ignore .env and node_modules.`);
  print(["Next:", ...steps].join("\n  "));
}
