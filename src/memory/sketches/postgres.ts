import { query, sql } from "../sql.ts";
import type { Sketches } from "./index.ts";

/** A row for each, compared by pgvector where it lies. Its own indexes want one length, and would mix users. */
export const postgresSketches: Sketches = {
  *add({ owner, space }, sketches) {
    yield sql`
      INSERT INTO glassloop_memory_sketches (owner, space, seq, bits)
      SELECT ${owner}, ${space}, CAST(value->>0 AS bigint), CAST(value->>1 AS varbit)
      FROM jsonb_array_elements(${JSON.stringify(sketches.map(({ seq, bits }) => [seq, bits.join("")]))})`;
  },
  *remove(_owner, seqs) {
    yield sql`DELETE FROM glassloop_memory_sketches WHERE seq = ANY (${`{${seqs.join()}}`})`;
  },
  *nearest({ owner, space }, bits, limit, among) {
    const rows = yield* query<{ seq: number }>(sql`
      SELECT seq FROM glassloop_memory_sketches WHERE owner = ${owner} AND space = ${space}
        ${among && sql`AND seq IN (${among})`}
      ORDER BY bits <~> CAST(${bits.join("")} AS varbit), seq DESC LIMIT ${limit}`);
    return rows.map(({ seq }) => seq);
  },
};
