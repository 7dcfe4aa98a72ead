import type { FoundMemory, MemoryKind } from "../core/index.ts";
import { type Dialect, listOf } from "./dialect.ts";
import { bestByKeywords, keywordScore, weighKeywords } from "./keywords.ts";
import { periodsIn } from "./periods.ts";
import { REACH, rank } from "./rank.ts";
import { findOwner, type MemoryRow, memoryOf } from "./rows.ts";
import { query, type Script, sql } from "./sql.ts";
import { termsOf } from "./terms.ts";
import { bestByMeaning, type Probe, similarityTo } from "./vectors.ts";

/** How many candidates each of keywords, meaning and dates puts forward. */
const CANDIDATES = 40;
/** The similarity at this rank is the baseline for unrelated memories. */
const BACKGROUND_RANK = 150;
/** With too few memories to reach that rank, a gap smaller than this is not stretched into a full match. */
const LEAST_GAP = 0.05;

export interface Search {
  readonly text: string;
  readonly probe?: Probe;
  readonly kind?: MemoryKind;
  readonly limit: number;
  readonly timeZone?: string;
}

/** The indexes put forward candidates; those and their neighbours are then scored on every signal. */
export function* searchMemories(dialect: Dialect, userId: string, search: Search): Script<FoundMemory[]> {
  const { text, probe, kind, limit } = search;
  const user = yield* findOwner(userId);
  if (!user?.memories) return [];
  const { owner } = user;
  const wanted = Math.max(CANDIDATES, limit);
  const sameKind = kind && sql`AND m.kind = ${kind}`;

  const keywords = yield* weighKeywords(dialect, user, termsOf(text));
  const seqs = yield* bestByKeywords(dialect, owner, keywords, { kind, limit: wanted });
  const near = probe
    ? yield* bestByMeaning(dialect, owner, probe, { kind, limit: Math.max(BACKGROUND_RANK, wanted) })
    : [];
  seqs.push(...near.slice(0, wanted).map(({ seq }) => seq));
  const periods = periodsIn(text, new Date(), search.timeZone);
  for (const { start, end } of periods) {
    const rows = yield* query<{ seq: number }>(sql`
      SELECT seq FROM glassloop_memories m WHERE owner = ${owner} AND at >= ${start} AND at < ${end} ${sameKind}
      ORDER BY at DESC, seq DESC LIMIT ${wanted}`);
    seqs.push(...rows.map(({ seq }) => seq));
  }

  const rows = yield* query<MemoryRow & { similarity: number | null }>(sql`
    WITH chosen AS MATERIALIZED (SELECT seq, source, place FROM glassloop_memories WHERE seq IN (${listOf(dialect, seqs)}))
    SELECT m.*, ${probe ? similarityTo(dialect, probe) : sql`NULL`} AS similarity
    FROM (
      SELECT seq FROM chosen
      UNION SELECT n.seq FROM chosen c CROSS JOIN glassloop_memories n
        WHERE n.owner = ${owner} AND n.source = c.source AND n.place BETWEEN c.place - ${REACH} AND c.place + ${REACH}
    ) s CROSS JOIN glassloop_memories m LEFT JOIN glassloop_memory_vectors v ON v.seq = m.seq
    WHERE m.seq = s.seq ${sameKind}`);
  const candidates = rows.map((row) => ({ ...row, keywords: keywordScore(keywords, row) }));
  const farthest = near.at(Math.min(BACKGROUND_RANK, near.length) - 1)?.similarity ?? 0;
  const background = Math.min(farthest, (near[0]?.similarity ?? 0) - LEAST_GAP);
  return rank(candidates, { goodScore: keywords.goodScore, background, periods })
    .slice(0, limit)
    .map((row) => ({ ...memoryOf(row), score: row.score }));
}
