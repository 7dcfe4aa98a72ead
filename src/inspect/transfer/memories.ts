import type { Memory } from "../../core/index.ts";
import { type ExportedMemory, importMemories } from "../../memory/transfer.ts";

const BATCH = 500;

/** Adds, in batches, the memories whose ids are new. */
export class MemoryAdder {
  added = 0;
  readonly #memory: Memory;
  readonly #batch: ExportedMemory[] = [];
  /** Those who had memories before. Nobody else's need looking up. */
  #users?: ReadonlySet<string>;

  constructor(memory: Memory) {
    this.#memory = memory;
  }

  async add(each: ExportedMemory): Promise<void> {
    this.#users ??= new Set(await this.#memory.users());
    if (this.#users.has(each.userId) && (await this.#memory.list(each.userId, { id: each.id })).length > 0) return;
    if (this.#batch.push(each) === BATCH) await this.flush();
  }

  async flush(): Promise<void> {
    this.added += await importMemories(this.#memory, this.#batch.splice(0));
  }
}
