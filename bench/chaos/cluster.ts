// Two servers and three workers of the built command line, on a Postgres of their own.
import { join } from "node:path";
import { launch, type Member } from "../../scripts/cluster.ts";
import { type PostgresServer, startPostgres } from "../../scripts/postgres.ts";
import { cpuSecondsOf } from "../load/cpu.ts";
import type { World } from "./world.ts";

export const LOCK_SECONDS = 4;
export const CONCURRENCY = 25;

export class Cluster {
  readonly postgres: PostgresServer;
  /** The addresses of the servers that are up. */
  readonly servers = new Map<Member, string>();
  /** Those that are up and not paused. */
  readonly workers = new Set<Member>();
  /** Processes that ended without being told to. */
  readonly crashed: string[] = [];
  /** Warnings and errors in the logs, counted by message. */
  readonly complaints = new Map<string, number>();
  /** Otherwise it is short, so that paused workers do not make a trial long. */
  keepsDefaultLock = false;
  readonly #started: Member[] = [];
  readonly #folder: string;
  readonly #world: World;
  #stopping = false;

  static async create(folder: string, world: World): Promise<Cluster> {
    return new Cluster(await startPostgres(), folder, world);
  }

  private constructor(postgres: PostgresServer, folder: string, world: World) {
    this.postgres = postgres;
    this.#folder = folder;
    this.#world = world;
    process.env.CHAOS_LEDGER = world.ledgerUrl;
  }

  async addServer(): Promise<void> {
    const server = this.#launch("serve", ["--port", "0"]);
    this.servers.set(server, await server.ready);
  }

  async addWorker(): Promise<void> {
    const lock = this.keepsDefaultLock ? [] : ["--lock-seconds", `${LOCK_SECONDS}`];
    const worker = this.#launch("worker", ["--concurrency", `${CONCURRENCY}`, ...lock]);
    await worker.ready;
    this.workers.add(worker);
  }

  /** So far, of the processes that are up. */
  async cpuSeconds(): Promise<Record<"servers" | "workers" | "benchmark", number>> {
    const of = async (members: Iterable<Member>): Promise<number> =>
      (await Promise.all([...members].map(({ child }) => cpuSecondsOf(child.pid)))).reduce((sum, own) => sum + own, 0);
    return {
      servers: await of(this.servers.keys()),
      workers: await of(this.workers),
      benchmark: await cpuSecondsOf(process.pid),
    };
  }

  async kill(member: Member): Promise<void> {
    this.servers.delete(member);
    this.workers.delete(member);
    member.child.kill("SIGKILL");
    await member.exited;
  }

  async stopProcesses(): Promise<void> {
    this.#stopping = true;
    await Promise.all(this.#started.map((member) => this.kill(member)));
  }

  #launch(command: string, flags: readonly string[]): Member {
    if (this.#stopping) throw new Error("The cluster has stopped.");
    const name = `${command}-${this.#started.length + 1}`;
    const agent = [
      "--agent",
      join(this.#folder, "agent.mjs"),
      "--model",
      "scripted",
      "--base-url",
      this.#world.modelUrl,
    ];
    const member = launch({
      name,
      args: [join(this.#folder, "dist/cli/bin.js"), command, ...agent, ...flags],
      db: `${this.postgres.url}?application_name=${name}`,
      onLine: (line) => this.#read(line),
    });
    member.child.once("exit", (status, signal) => {
      if (signal !== "SIGKILL" || !member.child.killed) this.crashed.push(`${name} (${signal ?? status})`);
    });
    this.#started.push(member);
    return member;
  }

  #read(line: string): void {
    if (/"level":"info"|^Serving |^Runs wait /.test(line)) return;
    const { msg = line, error } = line.startsWith("{") ? JSON.parse(line) : {};
    const kind = `${msg.replace(/\d+/g, "N")} ${error?.code ?? error?.name ?? ""} ${error?.frames?.[0] ?? ""}`.trim();
    this.complaints.set(kind, (this.complaints.get(kind) ?? 0) + 1);
  }
}
