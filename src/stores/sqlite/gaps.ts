import { closeSync, existsSync, fdatasync, openSync, read, readSync, statSync, writeSync } from "node:fs";
import { promisify } from "node:util";
import { isMainThread } from "node:worker_threads";

// A b-tree page is a header, pointers to its cells, an unused gap, and the cells: https://sqlite.org/fileformat2.html
// When SQLite shares cells out between pages it leaves the old bytes in the gap, even with `secure_delete`, and no
// statement reaches them there. SQLite never reads a gap, so zeroing one in the file changes nothing that it sees,
// not even if the write is torn.

const HEADER_BYTES: Readonly<Record<number, number>> = { 2: 12, 5: 12, 10: 8, 13: 8 };
/** In a pointer map: a b-tree's root, and its other pages. */
const B_TREE_ENTRIES = [1, 5];
/** Other pages start with a page number, whose first byte below this is never a b-tree's. */
const MOST_UNMAPPED_PAGES = 2 ** 25 - 1;
/** The page here holds only locks, and Windows refuses to read it. */
const LOCK_OFFSET = 2 ** 30;
const READ_BYTES = 2 ** 21;
const PAGES_A_BATCH = 1000;
const CLOSE_RETRY_MS = 10_000;
const ZEROS = Buffer.alloc(2 ** 16);

interface Layout {
  readonly pageBytes: number;
  readonly usableBytes: number;
  /** It has pointer maps, which say what each page is. */
  readonly isMapped: boolean;
}

/** By device and inode. */
const descriptors = new Map<string, { readonly fd: number; users: number }>();

/** False in a worker thread, whose files Node closes when it ends. See `withFile`. */
export function canZeroGaps(pages: number, isMapped: boolean): boolean {
  return isMainThread && (isMapped || pages <= MOST_UNMAPPED_PAGES);
}

/**
 * Reads the whole file, with no lock, and zeroes each gap that holds anything. `whileStill` must run its work when
 * the file has the latest of every page, and nothing can write to it.
 */
export function zeroGaps(path: string, whileStill: (work: () => void) => Promise<void>): Promise<void> {
  return withFile(path, async (fd) => {
    for await (const pages of pagesToZero(fd)) {
      await whileStill(() => zero(fd, pages));
      await promisify(fdatasync)(fd);
    }
  });
}

/** Only candidates, since they may be changing as they are read. */
async function* pagesToZero(fd: number): AsyncGenerator<number[]> {
  const layout = layoutOf(fd);
  const { pageBytes } = layout;
  const bytes = Buffer.allocUnsafe(READ_BYTES);
  let found: number[] = [];
  for (let offset = pageBytes; ; ) {
    if (offset === LOCK_OFFSET) offset += pageBytes;
    const { bytesRead } = await promisify(read)(fd, bytes, 0, READ_BYTES - (offset % READ_BYTES), offset);
    if (bytesRead < pageBytes) break;
    for (let at = 0; at + pageBytes <= bytesRead; at += pageBytes, offset += pageBytes) {
      const number = offset / pageBytes + 1;
      if (filledGap(bytes, at, layout) && !(layout.isMapped && mapOf(number, layout) === number)) found.push(number);
    }
    if (found.length < PAGES_A_BATCH) continue;
    yield found;
    found = [];
  }
  if (found.length > 0) yield found;
}

function zero(fd: number, pages: readonly number[]): void {
  const layout = layoutOf(fd);
  const page = Buffer.allocUnsafe(layout.pageBytes);
  for (const number of pages) {
    const offset = (number - 1) * page.length;
    if (!mayBeBTree(fd, number, layout) || readSync(fd, page, 0, page.length, offset) < page.length) continue;
    const gap = filledGap(page, 0, layout);
    if (gap && isOutsideCells(page, gap)) writeSync(fd, ZEROS, 0, gap.end - gap.start, offset + gap.start);
  }
}

interface Gap {
  readonly pointers: number;
  readonly start: number;
  readonly end: number;
}

/** Of the page that starts at `at`, counted from there. Undefined if it has none, or only zeros in it. */
function filledGap(bytes: Buffer, at: number, { usableBytes }: Layout): Gap | undefined {
  const pointers = HEADER_BYTES[bytes[at] as number];
  if (pointers === undefined) return undefined;
  const start = pointers + 2 * bytes.readUInt16BE(at + 3);
  const end = bytes.readUInt16BE(at + 5) || 2 ** 16;
  if (start >= end || end > usableBytes) return undefined;
  return ZEROS.compare(bytes, at + start, at + end, 0, end - start) === 0 ? undefined : { pointers, start, end };
}

/** A damaged header must not cost the rows that could still be saved. */
function isOutsideCells(page: Buffer, { pointers, start, end }: Gap): boolean {
  for (let at = pointers; at < start; at += 2) if (page.readUInt16BE(at) < end) return false;
  return true;
}

function mayBeBTree(fd: number, number: number, layout: Layout): boolean {
  if (!layout.isMapped) return true;
  const map = mapOf(number, layout);
  if (number <= map) return false;
  const entry = Buffer.alloc(1);
  readSync(fd, entry, 0, 1, (map - 1) * layout.pageBytes + 5 * (number - map - 1));
  return B_TREE_ENTRIES.includes(entry[0] as number);
}

/** The number of the pointer map that covers a page. */
function mapOf(number: number, { pageBytes, usableBytes }: Layout): number {
  const map = number - ((number - 2) % (Math.floor(usableBytes / 5) + 1));
  return map === LOCK_OFFSET / pageBytes + 1 ? map + 1 : map;
}

function layoutOf(fd: number): Layout {
  const header = Buffer.alloc(100);
  readSync(fd, header, 0, header.length, 0);
  const pageBytes = header.readUInt16BE(16) === 1 ? 2 ** 16 : header.readUInt16BE(16);
  return { pageBytes, usableBytes: pageBytes - header.readUInt8(20), isMapped: header.readUInt32BE(52) !== 0 };
}

/**
 * Closing a file drops every lock that the process has on it, SQLite's too. So it stays open until the last connection
 * has gone, which removes the log's index.
 */
async function withFile(path: string, work: (fd: number) => Promise<void>): Promise<void> {
  const { dev, ino } = statSync(path, { bigint: true });
  const key = `${dev} ${ino}`;
  const file = descriptors.get(key) ?? { fd: openSync(path, "r+"), users: 0 };
  if (!descriptors.has(key)) {
    descriptors.set(key, file);
    const timer = setInterval(() => {
      if (file.users > 0 || existsSync(`${path}-shm`)) return;
      clearInterval(timer);
      descriptors.delete(key);
      closeSync(file.fd);
    }, CLOSE_RETRY_MS).unref();
  }
  file.users++;
  try {
    await work(file.fd);
  } finally {
    file.users--;
  }
}
