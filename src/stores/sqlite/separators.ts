import type { Database } from "./database.ts";

// FTS5 finds each page of the search index by a separator: the start of the page's first term. `secure-delete` takes
// a term off its page but leaves that, and three characters can be a whole Chinese name.
// The format is in https://sqlite.org/fts5.html#fts5_data_structures

const PAGES = "search_index_idx LEFT JOIN search_index_data ON id = (segid << 37) + (pgno >> 1)";
/** A merge that is under way also leaves separators whose page has gone. */
const IS_STALE = "length(term) > 0 AND coalesce(instr(block, term), 0) = 0";
const AT_ONCE = 200;

interface Separator {
  readonly segid: number;
  readonly term: Uint8Array;
}

/** Gives each page whose separator no longer stands in it a new one. `write` runs its work in a transaction. */
export async function renewSeparators(db: Database, write: (work: () => void) => Promise<unknown>): Promise<void> {
  if (!db.get("SELECT 1 FROM sqlite_schema WHERE name = 'search_index_idx'")) return;
  if (!db.get("SELECT 1 FROM search_index_idx LIMIT 1")) return;
  const [stale = []] = await db.heavy<Separator>([{ sql: `SELECT segid, term FROM ${PAGES} WHERE ${IS_STALE}` }]);
  for (let start = 0; start < stale.length; start += AT_ONCE) {
    await write(() => {
      for (const separator of stale.slice(start, start + AT_ONCE)) renew(db, separator);
    });
  }
}

function renew(db: Database, { segid, term }: Separator): void {
  const [mine, values] = ["segid = ?1 AND term = ?2", [segid, term]];
  // Looked at again under the lock, since a merge may have used the segment's number anew.
  const page = db.get<{ block: Uint8Array | null }>(`SELECT block FROM ${PAGES} WHERE ${mine} AND ${IS_STALE}`, values);
  if (!page) return;
  const first = page.block && firstTermOf(Buffer.from(page.block));
  if (first) db.run(`UPDATE search_index_idx SET term = ?3 WHERE ${mine}`, [...values, first]);
  else db.run(`DELETE FROM search_index_idx WHERE ${mine}`, values);
}

/** A page's footer starts with where that is. Its length comes first, and for a trigram takes one byte. */
function firstTermOf(page: Buffer): Buffer | undefined {
  const footer = page.readUInt16BE(2);
  if (footer >= page.length) return undefined;
  const byte = page.readUInt8(footer);
  const at = byte < 0x80 ? byte : ((byte & 0x7f) << 7) | page.readUInt8(footer + 1);
  return page.subarray(at + 1, at + 1 + page.readUInt8(at));
}
