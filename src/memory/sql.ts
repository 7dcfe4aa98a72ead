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
