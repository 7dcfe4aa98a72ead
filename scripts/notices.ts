// The licences of the packages whose code is copied into dist/.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** As Vite reports them. */
interface Notice {
  readonly name: string;
  readonly version: string;
  readonly identifier?: string;
  readonly text?: string;
}

/** Licences that ask only for their notice to be passed on. Any other needs a person's decision. */
const PERMISSIVE = /\b(MIT|ISC|0BSD|BSD-[23]-Clause|Apache-2\.0|BlueOak-1\.0\.0|CC0-1\.0|Unlicense)\b/;

/** Credit that a package's own licence file leaves out. */
const ALSO: Readonly<Record<string, string>> = {
  "quickjs-wasi":
    "It holds QuickJS-NG, under the same terms. Copyright (c) Fabrice Bellard, Charlie Gordon, Ben Noordhuis and Saúl Ibarra Corretgé. " +
    "Its Unicode tables are copyright (c) Unicode, Inc., under the Unicode License v3: https://www.unicode.org/license.txt",
};

function noticeIn(folder: string): Notice {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  const text = files.map((file) => readFileSync(join(folder, file), "utf8").trim()).join("\n\n");
  return {
    name,
    version,
    identifier: license,
    text: text || `By ${author?.name ?? author}. The package has no licence file.`,
  };
}

function section({ name, version, identifier = "", text }: Notice): string {
  if (!PERMISSIVE.test(identifier) || identifier.includes(" AND ")) {
    throw new Error(`${name} has the licence "${identifier}". Put it in "dependencies", so that it is not copied.`);
  }
  const parts = [`## ${name} ${version} (${identifier})`, text, ALSO[name]];
  return parts.filter(Boolean).join("\n\n");
}

/** `files` are those that were bundled, and `pageLicenses` is Vite's list for the page. */
export function notices(files: readonly string[], pageLicenses: string): string {
  const folders = new Set(files.flatMap((file) => /.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(file) ?? []));
  const all: Notice[] = [...[...folders].map(noticeIn), ...JSON.parse(readFileSync(pageLicenses, "utf8"))];
  const sections = [...new Set(all.map(section))].sort();
  return `# Third-party notices\n\nThis package holds code from these others.\n\n${sections.join("\n\n")}\n`;
}
