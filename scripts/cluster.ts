// A cluster on this machine: a throwaway Postgres, two servers and three workers, until Ctrl-C.
//
//   npm run cluster -- [--servers N] [--workers N] [--port N] [--db URL] [flags for the agent]
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { startPostgres } from "./postgres.ts";

export interface Member {
  readonly name: string;
  readonly child: ChildProcess;
  /** Resolves when it takes work: for a server, with its address. */
  readonly ready: Promise<string>;
  readonly exited: Promise<unknown>;
}

export interface Launch {
  readonly name: string;
  /** For Node: the command line's file, then its arguments. */
  readonly args: readonly string[];
  /** It goes by the environment, where other users of the machine cannot read its password. */
  readonly db: string;
  readonly onLine: (line: string) => void;
}

/** Starts `glassloop serve` or `glassloop worker` in a process group of its own, so that Ctrl-C reaches only us. */
export function launch({ name, args, db, onLine }: Launch): Member {
  const env = { ...process.env, GLASSLOOP_DB: db };
  const child = spawn(process.execPath, args, { env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const kill = (): void => void child.kill("SIGKILL");
  process.setMaxListeners(0).once("exit", kill);
  const exited = once(child, "close").finally(() => process.off("exit", kill));
  const ready = new Promise<string>((resolve, reject) => {
    createInterface(child.stderr).on("line", onLine);
    createInterface(child.stdout).on("line", (line) => {
      if (/"msg":"(listening|worker started)"/.test(line)) resolve(JSON.parse(line).url ?? "");
      onLine(line);
    });
    exited.then(() => reject(new Error(`${name} did not start.`)), reject);
  });
  ready.catch(() => {});
  return { name, child, ready, exited };
}

export function untilInterrupted(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve());
  });
}

/** Removes `--name VALUE` or `--name=VALUE`, and leaves the rest for the command line to judge. */
function take(args: string[], name: string): string | undefined {
  const place = args.findIndex((arg) => arg === name || arg.startsWith(`${name}=`));
  if (place < 0) return undefined;
  return args[place] === name ? (args.splice(place, 2)[1] ?? "") : args.splice(place, 1)[0]?.slice(name.length + 1);
}

function takeNumber(args: string[], name: string, usual: number, least: number, most: number): number {
  const text = take(args, name) ?? String(usual);
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new Error(`${name} must be a whole number from ${least} to ${most}.`);
}

async function main(args: string[]): Promise<void> {
  const bin = join(import.meta.dirname, "../dist/cli/bin.js");
  const servers = takeNumber(args, "--servers", 2, 1, 8);
  const workers = takeNumber(args, "--workers", 3, 1, 8);
  const port = takeNumber(args, "--port", 8420, 0, 65_000);
  const given = take(args, "--db");
  if (given !== undefined && !/^postgres(ql)?:\/\//.test(given)) throw new Error("--db must be postgres://….");
  // A closed terminal or pipe must not end this process before it has stopped the others.
  process.stdout.on("error", () => {});
  const interrupted = untilInterrupted();
  const postgres = given === undefined ? await startPostgres() : undefined;
  const db = given ?? postgres?.url ?? "";
  const members: Member[] = [];
  let stopping = false;
  const start = (name: string, command: readonly string[]): Promise<string> => {
    if (stopping) return Promise.resolve("");
    const onLine = (line: string): void => console.log(`${name} | ${line}`);
    const member = launch({ name, db, onLine, args: [bin, ...command, ...args] });
    members.push(member);
    return member.ready;
  };
  const startAll = async (): Promise<void> => {
    // In turn, so that a model is fetched once and a wrong flag is reported once.
    const urls: string[] = [];
    for (let n = 0; n < servers; n++)
      urls.push(await start(`server ${n + 1}`, ["serve", "--port", `${port && port + n}`]));
    await Promise.all(Array.from({ length: workers }, (_, n) => start(`worker ${n + 1}`, ["worker"])));
    console.log(`\nThe cluster is up at ${urls.join(" and ")}.`);
    console.log(postgres ? `Ctrl-C stops it and deletes its database, ${db}\n` : "Ctrl-C stops it.\n");
    await Promise.all(members.map(({ exited }) => exited));
  };
  try {
    await Promise.race([startAll(), interrupted]);
  } finally {
    stopping = true;
    for (const { child } of members) child.kill("SIGTERM");
    await Promise.all(members.map(({ exited }) => exited));
    await postgres?.stop();
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await main(process.argv.slice(2)).catch((error: Error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
}
