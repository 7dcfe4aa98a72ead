// Synchronous, because a walk looks at every file, and a trip through the thread pool costs several times the look itself.
import { closeSync, openSync, readSync, type Stats, statSync } from "node:fs";

/** SQLite's own side files, and the store's folder of lock files. */
export const SQLITE_COMPANION = /-(wal|shm|journal|holders([\\/][^\\/]+)?)$/;
const APPLICATION_ID = { offset: 68, value: 0x676c6f70 };
const SMALLEST_PAGE = 512;
const HEAD_BYTES = 512;

/** The first line of an export or of eval results, also after a JSON formatter has been over it. */
const RUNS = /^[\s[]*\{\s*"format"\s*:\s*"glassloop[\w-]*"/;
/** Files of credentials that go by any name: a private key, Google's and Composer's logins, kubeconfig, Terraform's state. */
const CREDENTIALS = [
  /^\s*(-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----|PuTTY-User-Key-File-)/,
  /^\s*\{\s*("type"\s*:\s*"(service_account|authorized_user)"|"(http-basic|github-oauth|gitlab-token)"\s*:)/,
  /^((#.*|---)\r?\n)*apiVersion: v1\s+(kind: Config\s|clusters:\s)/,
  /^\s*\{\s*"version"\s*:\s*\d+,\s*"terraform_version"/,
];

/**
 * What a file holds that is private whatever the file is called. "runs" is a glassloop database, export or file of eval
 * results, any SQLite database in use, or a companion file of such a database.
 */
export function privateContents(path: string, info: Stats | undefined): "runs" | "credentials" | undefined {
  const database = path.replace(SQLITE_COMPANION, "");
  if (database !== path && isJournal(headOf(database, statOf(database)))) return "runs";
  const head = headOf(path, info);
  if (isJournal(head)) return "runs";
  // Without a byte-order mark and NULs, so that what PowerShell's ">" saved as UTF-16 is known too.
  const text = (head as Buffer)
    .toString("latin1")
    .replace(/^[\xbb\xbf\xef\xfe\xff]+/, "")
    .replace(/\0+/g, "");
  if (RUNS.test(text)) return "runs";
  return CREDENTIALS.some((pattern) => pattern.test(text)) ? "credentials" : undefined;
}

function isJournal(head: Buffer | "in use"): boolean {
  return (
    head === "in use" ||
    (head.toString("latin1", 0, 16) === "SQLite format 3\0" &&
      head.readUInt32BE(APPLICATION_ID.offset) === APPLICATION_ID.value)
  );
}

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** A file's first bytes, padded with NULs. */
function headOf(path: string, info: Stats | undefined): Buffer | "in use" {
  const head = Buffer.allocUnsafe(HEAD_BYTES).fill(0);
  if (!info?.isFile()) return head;
  // Closing any handle on a file drops every POSIX lock that this process has on it, SQLite's included.
  // So a database in use is never opened, not even to see whose it is.
  if (info.size % SMALLEST_PAGE === 0 && statOf(`${path}-shm`)) return "in use";
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    readSync(file, head, { position: 0 });
  } catch (error) {
    // Any other failure, such as running out of handles, must not let a private file pass as an ordinary one.
    if (!["EACCES", "EPERM", "EBUSY", "ENOENT"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  } finally {
    if (file !== undefined) closeSync(file);
  }
  return head;
}
