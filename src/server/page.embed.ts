import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, relative, sep } from "node:path";

/** The built page's files in base64, by the path of their URL. */
export function builtPage(): Record<string, string> {
  const folder = join(import.meta.dirname, "../../dist/web");
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  const names = entries.flatMap((each) => (each.isFile() ? relative(folder, join(each.parentPath, each.name)) : []));
  return Object.fromEntries(
    names
      .filter((name) => !name.startsWith("."))
      .map((name) => [`/${name.replaceAll(sep, "/")}`, readFileSync(join(folder, name), "base64")]),
  );
}
