import type { Script, Sql } from "../sql.ts";

/** A vector cut down to one bit a dimension. */
export interface Sketch {
  readonly seq: number;
  /** 0 or 1 for each dimension. */
  readonly bits: Uint8Array;
}

/** One user's vectors from one embedder. */
export interface Scope {
  readonly owner: number;
  readonly space: number;
}

/** The table `glassloop_memory_sketches`. A search reads all of a user's, so each database lays them out its own way. */
export interface Sketches {
  add(scope: Scope, sketches: readonly Sketch[]): Script<void>;
  /** From whichever space holds them. */
  remove(owner: number, seqs: readonly number[]): Script<void>;
  /** Those that differ from `bits` least, in any order. `among` selects the `seq` of the only ones that may be given. */
  nearest(scope: Scope, bits: Uint8Array, limit: number, among?: Sql): Script<number[]>;
}
