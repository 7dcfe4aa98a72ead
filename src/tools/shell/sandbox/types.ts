/** What one command may reach. Every path is absolute, and those under the root hold no link. */
export interface Bounds {
  readonly root: string;
  readonly network: boolean;
  /** Outside the root. Nothing else there can be seen. */
  readonly readable: readonly string[];
  readonly readOnly: readonly string[];
  readonly hidden: readonly { readonly path: string; readonly isFolder: boolean }[];
  /** Files that are seen with the text of another. */
  readonly replaced: readonly { readonly path: string; readonly by: string }[];
  /** A folder of this command's own. It holds a file "empty" and a folder "tmp". */
  readonly scratch: string;
}

export interface Sandbox {
  readonly name: string;
  /** It shows one file in the place of another, where other sandboxes refuse to open it. */
  readonly mounts?: boolean;
  /** The program and arguments that go before a command. */
  prefix(bounds: Bounds): string[];
  temporaryFolder(bounds: Bounds): string;
}

/** How to start one command. */
export interface Confined {
  readonly prefix: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** To run when it is gone. */
  readonly afterwards?: readonly string[];
}
