import { sliceText } from "../../core/index.ts";
import type { ReadPart } from "../entries.ts";
import type { Parts } from "../parts.ts";
import type { Database } from "./database.ts";

/** In characters. No commit or read handles more of a part at once, so a large one holds nothing else up. */
const PIECE = 2 ** 20;
const SELECT_PIECE = "SELECT json, is_last FROM parts WHERE hash = ? AND piece = ?";

export interface Piece {
  readonly hash: string;
  readonly piece: number;
  readonly json: string;
  readonly isLast: boolean;
}

type Row = { readonly json: string; readonly is_last: number };

/** The pieces of these parts, in groups of about one piece's size. */
export function piecesOf(parts: Parts): Piece[][] {
  const groups: Piece[][] = [];
  let size = Infinity;
  for (const [hash, whole] of parts) {
    for (let piece = 0; piece * PIECE < whole.length; piece++) {
      const json = sliceText(whole, piece * PIECE, (piece + 1) * PIECE);
      if (size + json.length > PIECE) {
        groups.push([]);
        size = 0;
      }
      groups.at(-1)?.push({ hash, piece, json, isLast: (piece + 1) * PIECE >= whole.length });
      size += json.length;
    }
  }
  return groups;
}

/** A piece is its thread's at once, so one whose event is never stored still goes with the thread. */
export function addPieces(db: Database, thread: number, pieces: readonly Piece[]): void {
  for (const { hash, piece, json, isLast } of pieces) {
    db.run("INSERT OR IGNORE INTO parts VALUES (?, ?, ?, ?)", [hash, piece, Number(isLast), json]);
    db.run("INSERT OR IGNORE INTO part_uses VALUES (?, ?)", [thread, hash]);
  }
}

export function partsIn(db: Database): ReadPart {
  return async (hash) => {
    for (let piece = 0, json = ""; ; piece++) {
      const [row] = await db.read<Row>(SELECT_PIECE, [hash, piece]);
      if (!row) return undefined;
      json += row.json;
      if (row.is_last) return json;
    }
  };
}

/** As much of it as is there. */
export function salvagePart(db: Database, hash: string): string {
  const rows = db.all<Row>("SELECT json FROM parts WHERE hash = ? ORDER BY piece", [hash]);
  return rows.map(({ json }) => json).join("");
}
