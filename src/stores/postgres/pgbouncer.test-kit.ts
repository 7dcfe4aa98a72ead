import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { delimiter, join } from "node:path";
import { onTestFinished } from "vitest";
import { eventually, tempFolder } from "../journal.test-kit.ts";
import { skipPostgres } from "./server.test-kit.ts";

const PROGRAM = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"]
  .map((folder) => join(folder, "pgbouncer"))
  .find((path) => existsSync(path));
const HOW = "install PgBouncer (`apt-get install pgbouncer`)";

/** For `describe.skipIf(skipPgBouncer)`. Never true in CI, where a missing program fails the tests instead. */
export const skipPgBouncer: boolean = skipPostgres || (!PROGRAM && !process.env.CI);

if (skipPgBouncer && !skipPostgres) console.warn(`Skipping the PgBouncer tests. To run them, ${HOW}.`);

/** The same database's URL through a PgBouncer on loopback, which stops when the test ends. */
export async function throughPgBouncer(url: string, ...settings: string[]): Promise<string> {
  if (!PROGRAM) throw new Error(`These tests need PgBouncer: ${HOW}.`);
  const { hostname, port, username, password } = new URL(url);
  const login = `user=${decodeURIComponent(username)} ${password && `password=${decodeURIComponent(password)}`}`;
  const ownPort = await freePort();
  const file = join(tempFolder(), "pgbouncer.ini");
  const lines = [
    ...["[databases]", `* = host=${hostname} port=${port || 5432} ${login}`],
    ...["[pgbouncer]", "listen_addr = 127.0.0.1", `listen_port = ${ownPort}`, "unix_socket_dir =", "auth_type = any"],
  ];
  writeFileSync(file, [...lines, ...settings].join("\n"), { mode: 0o600 });
  // It refuses to run as root.
  const user = process.getuid?.() === 0 ? ["--user", "nobody"] : [];
  const child = spawn(PROGRAM, [...user, file], { stdio: ["ignore", "ignore", "pipe"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });
  await eventually(() => {
    if (!log.includes("process up")) throw new Error(`PgBouncer did not start: ${log}`);
  });
  return Object.assign(new URL(url), { host: `127.0.0.1:${ownPort}` }).href;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
