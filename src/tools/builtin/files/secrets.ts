import { open, stat } from "node:fs/promises";

const SECRET_NAMES = [
  /^\.(git|glassloop|ssh|gnupg|aws|azure|kube|docker)$/,
  /^\.env(rc)?$|^\.env[.\-_~](?!(.*\.)?(example|sample|template)$)|\.env$/,
  /^\.(npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials)$/,
  /^id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)/,
  /\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx)$/,
];

/** SQLite's own side files, and the store's folder of lock files. */
export const SQLITE_COMPANION = /-(wal|shm|journal|holders([\\/][^\\/]+)?)$/;
const APPLICATION_ID = { offset: 68, value: 0x676c6f70 };
const SMALLEST_PAGE = 512;

/** Whether any part of a relative path is a name that usually holds credentials or private state. */
export function hasSecretName(path: string): boolean {
  // Some file systems ignore case, and Windows ignores trailing dots, spaces and ":stream".
  const names = path.split("/").map((name) => name.toLowerCase().replace(/:.*|[. ]+$/s, ""));
  return names.some((name) => SECRET_NAMES.some((pattern) => pattern.test(name)));
}

/** Whether a file is a glassloop database or any SQLite database in use, or a companion file of one. */
export async function isPrivateDatabase(path: string): Promise<boolean> {
  const database = path.replace(SQLITE_COMPANION, "");
  return (await holdsJournal(database)) || (database !== path && (await holdsJournal(path)));
}

async function holdsJournal(path: string): Promise<boolean> {
  const info = await stat(path).catch(() => undefined);
  if (!info?.isFile() || info.size % SMALLEST_PAGE !== 0) return false;
  // Closing any handle on a file drops every POSIX lock that this process has on it, SQLite's included.
  // So a database in use is never opened, not even to see whose it is.
  if (await stat(`${path}-shm`).catch(() => undefined)) return true;
  const file = await open(path).catch(() => undefined);
  if (!file) return false;
  try {
    const { buffer } = await file.read(Buffer.alloc(APPLICATION_ID.offset + 4), { position: 0 });
    return (
      buffer.toString("latin1", 0, 16) === "SQLite format 3\0" &&
      buffer.readUInt32BE(APPLICATION_ID.offset) === APPLICATION_ID.value
    );
  } finally {
    await file.close();
  }
}
