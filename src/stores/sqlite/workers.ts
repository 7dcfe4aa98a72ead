import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { storeClosed } from "../errors.ts";

const MOST_WORKERS = 4;
const IDLE_MS = 60_000;
const LONGEST_EXIT_MS = 10_000;

export interface Statement {
  readonly sql: string;
  readonly values?: readonly (string | number)[];
}

/** Text, so that no bundler has a second file to find. It never waits for a lock: its caller tries again. */
const SOURCE = `
const { parentPort, workerData: { driver, path, settings, answering } } = require("node:worker_threads");
let db;
function open() {
  const opened = new (require(driver).DatabaseSync)(path, { timeout: 1000 });
  opened.exec(settings + "; PRAGMA busy_timeout = 0");
  return opened;
}
parentPort.on("message", (statements) => {
  try {
    db ??= open();
    parentPort.postMessage({ rows: statements.map(({ sql, values = [] }) => db.prepare(sql).all(...values)) });
  } catch ({ message, sqliteCodeName }) {
    if (db?.isTransaction) db.exec("ROLLBACK");
    parentPort.postMessage({ failure: { message, sqliteCodeName } });
  }
  Atomics.sub(answering, 0, 1);
});`;

/** How many workers have yet to answer. The driver aborts a process that exits while one is in a statement. */
const answering = new Int32Array(new SharedArrayBuffer(4));

function waitForAnswers(): void {
  const deadline = performance.now() + LONGEST_EXIT_MS;
  for (let left = 1; left > 0 && performance.now() < deadline; left = Atomics.load(answering, 0)) {
    Atomics.wait(answering, 0, left, 5);
  }
}

/** Threads with connections of their own, for statements that would hold up the event loop. They start on demand. */
export class Workers {
  readonly #path: string;
  readonly #settings: string;
  readonly #idle = new Map<Worker, NodeJS.Timeout>();
  readonly #waiting: (() => void)[] = [];
  #busy = 0;
  #isClosed = false;

  /** `settings` are the pragmas for each connection. */
  constructor(path: string, settings: string) {
    this.#path = path;
    this.#settings = settings;
  }

  /** The rows of each statement. A failure rolls back the transaction that they began. */
  async run(statements: readonly Statement[]): Promise<unknown[][]> {
    while (this.#busy >= MOST_WORKERS) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    this.#busy++;
    try {
      const worker = this.#take();
      worker.postMessage(statements);
      Atomics.add(answering, 0, 1);
      const [{ rows, failure }] = await once(worker, "message");
      this.#putBack(worker);
      if (failure) throw Object.assign(new Error(), failure);
      return rows;
    } finally {
      this.#busy--;
      this.#waiting.shift()?.();
    }
  }

  /** A worker that is busy ends when it has answered. */
  close(): void {
    this.#isClosed = true;
    for (const worker of this.#idle.keys()) this.#end(worker);
  }

  #take(): Worker {
    if (this.#isClosed) throw storeClosed();
    for (const [worker, timer] of this.#idle) {
      clearTimeout(timer);
      this.#idle.delete(worker);
      worker.ref();
      return worker;
    }
    const driver = createRequire(import.meta.url).resolve("@photostructure/sqlite");
    const workerData = { driver, path: this.#path, settings: this.#settings, answering };
    if (!process.listeners("exit").includes(waitForAnswers)) process.on("exit", waitForAnswers);
    return new Worker(SOURCE, { eval: true, workerData, execArgv: [] });
  }

  #putBack(worker: Worker): void {
    worker.unref();
    this.#idle.set(worker, setTimeout(() => this.#end(worker), IDLE_MS).unref());
    if (this.#isClosed) this.#end(worker);
  }

  #end(worker: Worker): void {
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
    void worker.terminate();
  }
}
