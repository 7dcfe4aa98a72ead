import type { Stats } from "node:fs";
import { open, stat } from "node:fs/promises";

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
export async function privateContents(
  path: string,
  info: Stats | undefined,
): Promise<"runs" | "credentials" | undefined> {
  const database = path.replace(SQLITE_COMPANION, "");
  if (database !== path && isJournal(await headOf(database, await stat(database).catch(() => undefined))))
    return "runs";
  const head = await headOf(path, info);
  if (isJournal(head)) return "runs";
  // Without a byte-order mark and NULs, so that what PowerShell's ">" saved as UTF-16 is known too.
  const text = (head as Buffer)
    .toString("latin1")
    .replace(/^[\xbb\xbf\xef\xfe\xff]+/, "")
    .replaceAll("\0", "");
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

/** A file's first bytes, padded with NULs. */
async function headOf(path: string, info: Stats | undefined): Promise<Buffer | "in use"> {
  const head = Buffer.alloc(HEAD_BYTES);
  if (!info?.isFile()) return head;
  // Closing any handle on a file drops every POSIX lock that this process has on it, SQLite's included.
  // So a database in use is never opened, not even to see whose it is.
  if (info.size % SMALLEST_PAGE === 0 && (await stat(`${path}-shm`).catch(() => undefined))) return "in use";
  const file = await open(path).catch((error: NodeJS.ErrnoException) => {
    // Any other failure, such as running out of handles, must not let a private file pass as an ordinary one.
    if (!["EACCES", "EPERM", "EBUSY", "ENOENT"].includes(error.code ?? "")) throw error;
  });
  try {
    await file?.read(head, { position: 0 });
    return head;
  } finally {
    await file?.close();
  }
}
