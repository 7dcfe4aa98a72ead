export type MemoryKind = "preference" | "fact" | "exchange" | "document";

export interface NewMemory {
  readonly text: string;
  /** The default is "fact". */
  readonly kind?: MemoryKind;
  /** What it is about. A newer memory with the same topic replaces the older. */
  readonly topic?: string;
  /** The thread or file that it came from. Memories that follow each other in one source are neighbours. */
  readonly source?: string;
  /** It holds untrusted text, and taints any thread that recalls it. */
  readonly tainted?: boolean;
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
  readonly limit?: number;
  readonly kind?: MemoryKind;
}

/** Long-term memory. Every call names its user, and reaches that user's memories alone. */
export interface Memory {
  add(userId: string, memories: readonly NewMemory[]): Promise<StoredMemory[]>;
  /** Best first. */
  search(userId: string, text: string, query?: MemoryQuery): Promise<FoundMemory[]>;
  /** Newest first. `before` is the id that ended the previous page. */
  list(userId: string, query?: MemoryQuery & { readonly before?: string }): Promise<StoredMemory[]>;
  /** False when the user has no such memory. */
  forget(userId: string, id: string): Promise<boolean>;
  /** A person has read a tainted memory and vouches for it. */
  trust(userId: string, id: string): Promise<boolean>;
  deleteUser(userId: string): Promise<void>;
  close(): Promise<void>;
}
