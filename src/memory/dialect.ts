import type { Memory } from "../core/index.ts";
import type { Sketches } from "./sketches/index.ts";
import { type Script, type Sql, sql } from "./sql.ts";

/** What SQLite and Postgres do differently. */
export interface Dialect {
  /** A table with one row for each item, as JSON in its column `value`. */
  each(items: readonly unknown[]): Sql;
  /** The stored form of a vector that is given as JSON text. */
  vector(json: Sql): Sql;
  /** The reverse of `vector`. */
  json(vector: Sql): Sql;
  cosineDistance(left: Sql, right: Sql): Sql;
  readonly sketches: Sketches;
}

export interface MemoryDatabase {
  readonly dialect: Dialect;
  read<Result>(script: () => Script<Result>): Promise<Result>;
  write<Result>(script: () => Script<Result>): Promise<Result>;
  readonly salvage?: Memory["salvage"];
  /** `write`, for a deletion that `erase` must finish. The script says whether it deleted anything. */
  delete?(script: () => Script<boolean>): Promise<boolean>;
  /** In place of one transaction that deletes all of a user's memories. */
  deleteUser?(userId: string): Promise<void>;
  /** Removes what the database's log and pages still hold of what was deleted. */
  erase?(): Promise<void>;
  close(): Promise<void>;
}

/** Whole numbers as a subquery, so that the statement's text is the same however many there are. */
export function listOf(dialect: Dialect, numbers: readonly number[]): Sql {
  return sql`SELECT CAST(value->>0 AS bigint) AS item FROM ${dialect.each(numbers.map((number) => [number]))} j`;
}
