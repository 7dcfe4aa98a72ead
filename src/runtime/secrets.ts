import type { Claim, Json, JsonObject } from "../core/index.ts";
import { placeholdersIn, type Redactor, restore, Vault } from "../safety/index.ts";

/** A thread's redacted values. Sub-agents share their parent's, so a placeholder means one thing at every depth. */
export class Secrets {
  readonly #claim: Claim;
  #vault?: Promise<Vault>;
  #stored: Promise<void> = Promise.resolve();

  constructor(claim: Claim) {
    this.#claim = claim;
  }

  /** Resolves only when the values are stored, so the journal never holds a placeholder that cannot be restored. */
  async redact<Value extends Json>(
    redactor: Redactor,
    value: Value,
  ): Promise<{ value: Value; counts?: Record<string, number> }> {
    const vault = await this.#open();
    const redacted = redactor.redact(value, vault);
    const added = vault.takeNew();
    if (added) this.#stored = this.#stored.then(() => this.#claim.addSecrets(added));
    await this.#stored;
    return { value: redacted.value as Value, counts: redacted.counts };
  }

  async restore(input: JsonObject): Promise<JsonObject> {
    return placeholdersIn(input).length > 0 ? restore(input, await this.#open()) : input;
  }

  #open(): Promise<Vault> {
    const isNewThread = this.#claim.events.length === 0;
    this.#vault ??= (isNewThread ? Promise.resolve({}) : this.#claim.readSecrets()).then((known) => new Vault(known));
    return this.#vault;
  }
}
