import { resolve } from "node:path";
import type { Tool } from "../../../core/index.ts";
import { askingForInstructions } from "../../project/asking.ts";
import { analyzeTable } from "../table/analyze-table.ts";
import { readTable } from "../table/read-table.ts";
import { editFile } from "./edit-file.ts";
import { listFiles } from "./list-files.ts";
import { readFile } from "./read-file.ts";
import { scopedRoot } from "./root.ts";
import { searchFiles } from "./search-files.ts";
import type { Workspace } from "./workspace.ts";
import { writeFile } from "./write-file.ts";

export interface FileToolsOptions {
  /** The folder that the tools cannot leave, even through links. The default is the working directory. */
  readonly root?: string;
  /** Paths or globs, from the root, to open up although they are protected by default, such as ".env.test". */
  readonly allow?: readonly string[];
  /** More paths or globs to hide. These win over `allow`. */
  readonly protect?: readonly string[];
  /** Leaves out `edit_file` and `write_file`. */
  readonly readOnly?: boolean;
}

/** A word that ends like a file's name. */
const FILE_NAME = /(?<![\p{L}\p{N}_./-])[\p{L}\p{N}_./-]{1,200}\.[a-z][a-z\d]{0,7}(?![a-z\d])/giu;

/** `read_file`, `list_files`, `search_files`, `analyze_table`, `edit_file` and `write_file`, confined to one folder. */
export function fileTools({ root = ".", allow = [], protect = [], readOnly }: FileToolsOptions = {}): Tool[] {
  const confinement = { root: resolve(root), allow, protect };
  const open = async (): Promise<Workspace> =>
    (await import("./workspace.ts")).Workspace.open({ ...confinement, root: scopedRoot() ?? confinement.root });
  const hintFor = async (task: string, signal: AbortSignal): Promise<string | undefined> => {
    const words = task.match(FILE_NAME);
    return words ? (await import("./named-files.ts")).noteOnFiles(await open(), words, signal) : undefined;
  };
  return [
    { ...readFile(open), hintFor, forPrograms: [readTable(open)] },
    analyzeTable(open),
    listFiles(open),
    searchFiles(open),
    ...(readOnly ? [] : [editFile(open), writeFile(open)].map((each) => askingForInstructions(each, open))),
  ];
}
