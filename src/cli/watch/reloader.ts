import { existsSync, type FSWatcher, realpathSync, watch } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { messageOf } from "../../core/index.ts";
import { forgetAgent, placesIn } from "../agent-file.ts";
import { notice } from "../terminal/output.ts";
import { ProjectModules } from "./modules.ts";

/** An editor saves in several writes, and a checkout changes several files. */
const SETTLE_MS = 100;
const SOURCE = /\.(?:[cm]?[jt]sx?|json)$/;

/** Loads the agent file again when it, or a module that it imports, changes. Make it before the file's first load. */
export class Reloader {
  readonly #file: string;
  readonly #modules = new ProjectModules();
  /** By folder, because an editor that saves by renaming would end a watch on the file itself. */
  readonly #watchers = new Map<string, FSWatcher>();
  #files = new Set<string>();
  #isBroken = false;
  #timer?: NodeJS.Timeout;
  #turn: Promise<void> = Promise.resolve();
  #reload?: () => Promise<void>;

  constructor(file: string) {
    this.#file = file;
  }

  /** If `reload` rejects, it must have changed nothing. */
  start(reload: () => Promise<void>): void {
    this.#reload = reload;
    this.#watch([]);
  }

  async stop(): Promise<void> {
    this.#reload = undefined;
    clearTimeout(this.#timer);
    await this.#turn;
    for (const watcher of this.#watchers.values()) watcher.close();
  }

  #watch(more: readonly string[]): void {
    const own = resolve(this.#file);
    this.#files = new Set([
      ...this.#files,
      existsSync(own) ? realpathSync(own) : own,
      ...this.#modules.files(),
      ...more,
    ]);
    for (const folder of new Set(Array.from(this.#files, (file) => dirname(file)))) {
      // The folder may have been removed and made again, which ends its watch without a word.
      const old = this.#watchers.get(folder);
      if (existsSync(folder)) {
        const watcher = watch(folder, (_, name) => this.#changed(join(folder, name ?? "")));
        this.#watchers.set(
          folder,
          watcher.on("error", () => watcher.close()),
        );
      }
      old?.close();
    }
  }

  #changed(path: string): void {
    // What mends a broken load may be a file that did not exist.
    if (!this.#files.has(path) && !(this.#isBroken && SOURCE.test(path))) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#turn = this.#turn.then(() => this.#load(path));
    }, SETTLE_MS);
  }

  async #load(changed: string): Promise<void> {
    if (!this.#reload) return;
    this.#modules.forget();
    forgetAgent(this.#file);
    const failure = await this.#reload().catch((error: unknown) => ({ error }));
    this.#isBroken = failure !== undefined;
    this.#watch(failure ? placesIn(failure.error).map(({ path }) => path) : []);
    const name = relative(".", changed);
    if (failure)
      notice(`${messageOf(failure.error)}\nThe last good agent is still serving, as it was before ${name} changed.`);
    else notice(`Reloaded ${this.#file}, since ${name} changed.`);
  }
}
