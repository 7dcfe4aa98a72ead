import type { Json, JsonObject } from "../core/index.ts";
import { placeholdersIn, type Redactor, restore, Vault } from "../safety/index.ts";
import type { Journal } from "./journal.ts";

/** A thread's redacted values. Sub-agents share their parent's, so a placeholder means one thing at every depth. */
export class Secrets {
  readonly #journal: Journal;
  #vault?: Promise<Vault>;
  #stored: Promise<void> = Promise.resolve();

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  /** Resolves only when the values are stored, so the journal never holds a placeholder that cannot be restored. */
  async redact<Value extends Json>(
    redactor: Redactor,
    value: Value,
  ): Promise<{ value: Value; counts?: Record<string, number> }> {
    const vault = await this.#open();
    // A late result comes after the thread was let go.
    if (this.#journal.closed) vault.seal();
    const redacted = redactor.redact(value, vault);
    const added = vault.takeNew();
    if (added) this.#stored = this.#stored.then(() => this.#journal.claim.addSecrets(added));
    await this.#stored;
    return { value: redacted.value as Value, counts: redacted.counts };
  }

  async restore(input: JsonObject): Promise<JsonObject> {
    return placeholdersIn(input).length > 0 ? restore(input, await this.#open()) : input;
  }

  #open(): Promise<Vault> {
    const { claim } = this.#journal;
    const isNewThread = claim.events.length === 0;
    this.#vault ??= (isNewThread ? Promise.resolve({}) : claim.readSecrets()).then((known) => new Vault(known));
    return this.#vault;
  }
}
