import { createRequire } from "node:module";
import { join } from "node:path";
import { UsageError } from "../../core/index.ts";
import type { DocumentKind } from "./kind.ts";

export interface ParserPackage {
  readonly name: string;
  /** The one that is tested, and fetched. */
  readonly version: string;
  readonly module: string;
  readonly reads: string;
}

/** Installs a package, if it has not done so before, and gives the folder that holds its node_modules. */
export type FetchParser = (parser: ParserPackage) => Promise<string>;

export const PARSERS: Readonly<Record<DocumentKind, ParserPackage>> = {
  pdf: { name: "pdfjs-dist", version: "5.4.624", module: "pdfjs-dist/legacy/build/pdf.mjs", reads: "PDF" },
  word: { name: "mammoth", version: "1.13.1", module: "mammoth", reads: "Word" },
  excel: { name: "read-excel-file", version: "9.3.20", module: "read-excel-file/universal", reads: "Excel" },
};

// On a global, because the command line and an agent file may each load a copy of this package.
const FETCH: unique symbol = Symbol.for("glassloop.fetchParser");
const shared = globalThis as { [FETCH]?: FetchParser };

/** For the command line. A library installs nothing by itself. */
export function fetchParsersWith(fetch: FetchParser | undefined): void {
  shared[FETCH] = fetch;
}

/** The parser's main file: the program's own copy if it has one. */
export async function findParser(parser: ParserPackage): Promise<string> {
  try {
    // A bundle in CommonJS has no `import.meta.url`.
    return createRequire(import.meta.url ?? __filename).resolve(parser.module);
  } catch (cause) {
    const folder = await shared[FETCH]?.(parser);
    if (folder) return createRequire(join(folder, "package.json")).resolve(parser.module);
    const advice = `Run: npm install ${parser.name}@${parser.version}`;
    throw new UsageError(`Reading ${parser.reads} files needs another package. ${advice}`, "invalid", { cause });
  }
}
