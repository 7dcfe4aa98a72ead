import type { Json, JsonObject } from "../core/index.ts";
import {
  decryptSecrets,
  encryptSecrets,
  isLarge,
  placeholdersIn,
  type Redactor,
  type Restorer,
  restore,
  type Span,
  Vault,
} from "../safety/index.ts";
import type { Journal } from "./journal.ts";

/** Whether a tool gets hidden values back: all of them, or each that its function agrees to. */
export type MayRestore = boolean | Restorer;

/** A thread's redacted values. Sub-agents share their parent's, so a placeholder means one thing at every depth. */
export class Secrets {
  readonly #journal: Journal;
  #vault?: Promise<Vault>;
  #opened?: Vault;
  #stored: Promise<void> = Promise.resolve();

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  /** Rejects when the values are encrypted with a key that is not set. Await it before a run does any work. */
  open(): Promise<Vault> {
    const { claim } = this.#journal;
    const isNewThread = claim.events.length === 0;
    this.#vault ??= (isNewThread ? Promise.resolve({}) : claim.readSecrets()).then((stored) => {
      this.#opened = new Vault(decryptSecrets(stored));
      return this.#opened;
    });
    return this.#vault;
  }

  /** Resolves only when the values are stored, so the journal never holds a placeholder that cannot be restored. */
  async redact<Value extends Json>(
    redactor: Redactor,
    value: Value,
  ): Promise<{ value: Value; counts?: Record<string, number> }> {
    const vault = await this.open();
    // A late result comes after the thread was let go.
    if (this.#journal.closed) vault.seal();
    const redacted = isLarge(value) ? await redactor.redactInTurns(value, vault) : redactor.redact(value, vault);
    const added = vault.takeNew();
    if (added) this.#stored = this.#stored.then(() => this.#journal.claim.addSecrets(encryptSecrets(added)));
    await this.#stored;
    return { value: redacted.value as Value, counts: redacted.counts };
  }

  /** Where a text has values that the model is not shown, also those that are known only from elsewhere in the thread. */
  locate(redactor: Redactor, text: string): Span[] {
    return redactor.locate(text, this.#opened);
  }

  /** Hides values that a tool's own code gave from the journal alone: `own` lists the placeholders to put back. */
  async hideOwn(redactor: Redactor, given: JsonObject): Promise<{ value: JsonObject; own?: string[] }> {
    const { value, counts } = await this.redact(redactor, given);
    if (!counts) return { value };
    const passedOn = placeholdersIn(given);
    return { value, own: placeholdersIn(value).filter((each) => !passedOn.includes(each)) };
  }

  /** The arguments with the values that the tool may have, and the placeholders that still stand for a hidden one. */
  async reveal(
    input: JsonObject,
    may: MayRestore = false,
    own: readonly string[] = [],
    redactor?: Redactor,
  ): Promise<{ input: JsonObject; hidden: string[] }> {
    const placeholders = placeholdersIn(input);
    if (placeholders.length === 0) return { input, hidden: [] };
    const vault = await this.open();
    const values = new Map<string, string>();
    const hidden: string[] = [];
    const destination = typeof may === "function" ? await may.destination?.(input) : undefined;
    for (const placeholder of placeholders.filter((each) => !vault.isLiteral(each))) {
      const value = vault.valueBehind(placeholder);
      if (destination?.verbatim && !vault.mayHaveGiven(placeholder)) continue;
      if (destination?.text.includes(placeholder) && !own.includes(placeholder)) {
        const { text } = destination;
        // Where the value is hidden too, the model saw the two alike, and nothing tells which one it means.
        const spans = redactor?.locate(text, vault) ?? [];
        if (spans.some(({ start, end }) => text.slice(start, end) === value)) hidden.push(placeholder);
        continue;
      }
      const isGiven =
        value !== undefined &&
        (own.includes(placeholder) || (typeof may === "function" ? await may(value, input) : may));
      if (isGiven) values.set(placeholder, value);
      else hidden.push(placeholder);
    }
    return { input: restore(input, values), hidden };
  }

  /** For people: the masked form of each placeholder in a value. Undefined when it holds none. */
  async masks(value: Json): Promise<Record<string, string> | undefined> {
    const placeholders = placeholdersIn(value);
    if (placeholders.length === 0) return undefined;
    const vault = await this.open();
    const masks = placeholders.map((each) => [each, vault.maskOf(each)]).filter(([, mask]) => mask !== undefined);
    return masks.length > 0 ? Object.fromEntries(masks) : undefined;
  }
}
