// A throwaway Postgres on a free loopback port, from the programs on PATH or in POSTGRES_BIN.
//
//   tsx scripts/postgres.ts start          prints the server's URL
//   tsx scripts/postgres.ts restart URL
//   tsx scripts/postgres.ts stop URL       also deletes its data
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFile, chown, mkdir, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { freePort } from "./free-port.ts";

const run = promisify(execFile);

export interface PostgresServer {
  readonly url: string;
  /** With `crash` the server gets no time to shut down, and recovers from its log. */
  restart(options?: { readonly crash?: boolean }): Promise<void>;
  /** Also deletes the data. */
  stop(): Promise<void>;
}

export async function startPostgres(): Promise<PostgresServer> {
  const port = await freePort();
  const folder = folderOf(port);
  const password = randomBytes(16).toString("hex");
  const passwordFile = join(folder, "password");
  await mkdir(folder, { mode: 0o700 });
  try {
    await writeFile(passwordFile, password);
    const user = await unprivilegedUser();
    if (user) for (const path of [folder, passwordFile]) await chown(path, user.uid, user.gid);
    const access = ["--username=postgres", "--auth=scram-sha-256", `--pwfile=${passwordFile}`];
    await postgres("initdb", folder, [...access, "--encoding=UTF8", "--locale=C", "--no-sync"]);
    const settings = [
      `port=${port}`,
      "listen_addresses='127.0.0.1'",
      "unix_socket_directories=''",
      "max_connections=200",
    ];
    await appendFile(join(folder, "data", "postgresql.conf"), `${settings.join("\n")}\n`);
    await postgres("pg_ctl", folder, ["start", "--log=log"]);
  } catch (error) {
    const log = await readFile(join(folder, "log"), "utf8").catch(() => "");
    await rm(folder, { recursive: true, force: true });
    throw new Error(`Postgres did not start. ${(error as Error).message}\n${log}`.trim(), { cause: error });
  }
  return serverAt(`postgres://postgres:${password}@127.0.0.1:${port}/postgres`);
}

/** A server that `startPostgres` started, perhaps in another process. */
export function serverAt(url: string): PostgresServer {
  const folder = folderOf(Number(new URL(url).port));
  return {
    url,
    restart: (options) =>
      postgres("pg_ctl", folder, ["restart", "--log=log", `--mode=${options?.crash ? "immediate" : "fast"}`]),
    async stop() {
      // Ctrl-C may have reached it first.
      if (await readFile(join(folder, "data", "postmaster.pid")).catch(() => undefined)) {
        await postgres("pg_ctl", folder, ["stop", "--mode=immediate"]);
      }
      await rm(folder, { recursive: true });
    },
  };
}

function folderOf(port: number): string {
  return join(tmpdir(), `glassloop-postgres-${port}`);
}

async function postgres(program: string, folder: string, args: readonly string[]): Promise<void> {
  const path = join(process.env.POSTGRES_BIN ?? "", program);
  try {
    await run(path, ["-D", join(folder, "data"), ...args], { cwd: folder, ...(await unprivilegedUser()) });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    throw new Error(`Cannot run ${path} in ${folder}. Put Postgres's programs on PATH, or set POSTGRES_BIN.`);
  }
}

/** Postgres refuses to run as root. */
async function unprivilegedUser(): Promise<{ uid: number; gid: number } | undefined> {
  if (process.getuid?.() !== 0) return undefined;
  const idOf = async (flag: string): Promise<number> => Number((await run("id", [flag, "nobody"])).stdout);
  return { uid: await idOf("-u"), gid: await idOf("-g") };
}

async function main([command, url]: readonly string[]): Promise<void> {
  if (command === "start") console.log((await startPostgres()).url);
  else if ((command === "stop" || command === "restart") && url) await serverAt(url)[command]();
  else throw new Error("Usage: postgres.ts start | restart URL | stop URL");
}

if ((await realpath(process.argv[1] ?? "").catch(() => "")) === fileURLToPath(import.meta.url)) {
  await main(process.argv.slice(2)).catch((error: Error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
}
