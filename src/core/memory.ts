/** The one user of the command line and of a server without auth. Memories stored with no user are theirs. */
export const DEFAULT_USER = "default";

export type MemoryKind = "preference" | "fact" | "exchange" | "document";

export interface NewMemory {
  /** The default is a new id. One that the user has already replaces that memory, so adding can be repeated. */
  readonly id?: string;
  readonly text: string;
  /** The default is "fact". */
  readonly kind?: MemoryKind;
  /** What it is about. It replaces earlier memories with the same topic, but a tainted one never a trusted one. */
  readonly topic?: string;
  /** The thread or file that it came from. Memories that follow each other in one source are neighbours. */
  readonly source?: string;
  /** It holds untrusted text, and taints any thread that recalls it. */
  readonly tainted?: boolean;
  /** The ids of the memories that it drew on. It is forgotten with any of them. */
  readonly derivedFrom?: readonly string[];
  /** When it was said, in milliseconds since the epoch. The default is now. */
  readonly at?: number;
}

export interface StoredMemory extends NewMemory {
  readonly id: string;
  readonly kind: MemoryKind;
  readonly at: number;
}

export interface FoundMemory extends StoredMemory {
  readonly score: number;
}

export interface MemoryQuery {
  /** The default is 10 for a search and 50 for a list. */
  readonly limit?: number;
  readonly kind?: MemoryKind;
}

export interface MemoryListQuery extends MemoryQuery {
  /** The id that ended the previous page. */
  readonly before?: string;
  readonly id?: string;
  readonly topic?: string;
  readonly tainted?: boolean;
}

/** How many memories have their vectors, of those that need them. */
export type MemoryProgress = (done: number, total: number) => void;

export interface AddMemoryOptions {
  /** Whatever came from this source before is removed, once the new memories are stored. */
  readonly replaceSource?: string;
  /** Earlier memories with the same topic stay. */
  readonly keepEarlier?: boolean;
  readonly onProgress?: MemoryProgress;
}

export interface DeleteOptions {
  /** Leaves the last traces in a file to `erase`, which reads all of it once for any number of deletions. */
  readonly eraseLater?: boolean;
}

/** Long-term memory. Every call names its user, and reaches that user's memories alone. */
export interface Memory {
  /** One bad memory refuses all. They are stored before they are embedded, so a failing embedder loses none. */
  add(userId: string, memories: readonly NewMemory[], options?: AddMemoryOptions): Promise<StoredMemory[]>;
  /** Best first. `timeZone` is that of any day that the text names. */
  search(userId: string, text: string, query?: MemoryQuery & { readonly timeZone?: string }): Promise<FoundMemory[]>;
  /** Newest first. */
  list(userId: string, query?: MemoryListQuery): Promise<StoredMemory[]>;
  /** Also removes the exchanges that state it or drew on it. False when the user has no such memory. */
  forget(userId: string, id: string, options?: DeleteOptions): Promise<boolean>;
  /** Removes these threads' exchanges, and the answers that drew on them. False when they left none. */
  forgetThreads(userId: string, threadIds: readonly string[], options?: DeleteOptions): Promise<boolean>;
  /** Finishes the deletions that had `eraseLater`, or that a crash cut short. */
  erase?(): Promise<void>;
  /** A person has read a tainted memory and vouches for it. */
  trust(userId: string, id: string): Promise<boolean>;
  /** Embeds at once what searches would catch up on bit by bit. Rejects when the embedder fails. */
  reindex(userId: string, onProgress?: MemoryProgress): Promise<void>;
  /** Everyone who has a memory. */
  users(): Promise<string[]>;
  deleteUser(userId: string, options?: DeleteOptions): Promise<void>;
  /** Redacts the exchanges that an earlier release saved. Never rejects. */
  upgrade?(redact: (text: string) => string): Promise<void>;
  /** Everyone's memories, oldest first, as far as they can be read. For a memory whose file can be damaged in part. */
  salvage?(onUnreadable: (what: string) => void): Iterable<StoredMemory & { readonly userId: string }>;
  close(): Promise<void>;
  readonly closed?: boolean;
}
