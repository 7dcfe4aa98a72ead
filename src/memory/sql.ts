import type { Memory } from "../core/index.ts";
import type { Sketches } from "./sketches/index.ts";

type Value = string | number | Buffer;

/** A statement whose values travel apart from its text, so that no value is ever syntax. */
export class Sql {
  /** The text around the values: one more piece than there are values. */
  readonly pieces: string[] = [""];
  readonly values: Value[] = [];
}

/** A nested statement is spliced in, `false` and `undefined` leave nothing, and anything else is a value. */
export function sql(pieces: readonly string[], ...values: readonly (Sql | Value | false | undefined)[]): Sql {
  const built = new Sql();
  const write = (text: string): void => {
    built.pieces[built.pieces.length - 1] += text;
  };
  pieces.forEach((piece, index) => {
    write(piece);
    const value = values[index];
    if (value instanceof Sql) {
      const [first = "", ...rest] = value.pieces;
      write(first);
      built.pieces.push(...rest);
      built.values.push(...value.values);
    } else if (value !== undefined && value !== false) {
      built.pieces.push("");
      built.values.push(value);
    }
  });
  return built;
}

/**
 * A transaction, written once for both databases: it yields statements and is given their rows. SQLite runs it
 * without ever awaiting, so nothing else can slip into the transaction on its one connection.
 */
export type Script<Result> = Generator<Sql, Result, unknown[]>;

export function* query<Row>(statement: Sql): Script<Row[]> {
  return (yield statement) as Row[];
}

/** What SQLite and Postgres do differently. */
export interface Dialect {
  /** A table with one row for each item, as JSON in its column `value`. */
  each(items: readonly unknown[]): Sql;
  /** The stored form of a vector that is given as JSON text. */
  vector(json: Sql): Sql;
  /** The reverse of `vector`. */
  json(vector: Sql): Sql;
  cosineDistance(left: Sql, right: Sql): Sql;
  /** A journal in the same database: its table of threads, a row if that exists, and how many it has ever had. */
  readonly journal: { readonly threads: Sql; readonly exists: Sql; readonly threadsEver: Sql };
  readonly sketches: Sketches;
}

export interface MemoryDatabase {
  readonly dialect: Dialect;
  read<Result>(script: () => Script<Result>): Promise<Result>;
  write<Result>(script: () => Script<Result>): Promise<Result>;
  readonly salvage?: Memory["salvage"];
  /** Called after a deletion, to remove what the database's log and pages still hold of it. */
  scrub?(): void;
  /** The same for a user's deletion, but at once, however long it takes. */
  purge?(): void;
  close(): Promise<void>;
}

/** Whole numbers as a subquery, so that the statement's text is the same however many there are. */
export function listOf(dialect: Dialect, numbers: readonly number[]): Sql {
  return sql`SELECT CAST(value->>0 AS bigint) AS item FROM ${dialect.each(numbers.map((number) => [number]))} j`;
}
