import type { Entry } from "./entries.ts";
import { type Agreement, LONGEST_SECTION, Sums } from "./sums.ts";

export interface OpeningTotal {
  readonly entry: Entry;
  readonly agreement: Agreement;
}

interface Head {
  readonly entry: Entry;
  readonly below: Sums;
}

/** Finds rows that add up those below them: the table's first, or the first of each section. */
export class OpeningTotals {
  readonly #indexes: readonly number[];
  #first: Head | undefined;
  /** Undefined just after a section has added up. */
  #head: Head | undefined;
  readonly #sections: OpeningTotal[] = [];
  /** A bill may state its total both above and below its items. */
  #repeat: OpeningTotal | undefined;

  constructor(indexes: readonly number[]) {
    this.#indexes = indexes;
  }

  add(entry: Entry, addsUpRowsAbove: boolean): void {
    const first = this.#first;
    const agreement = first?.below.agreementWith(entry);
    if (agreement && addsUpRowsAbove) return;
    if (first && agreement && agreement.addends > 1 && first.below.agreementWith(first.entry)?.exact) {
      this.#repeat = { entry, agreement };
      return;
    }
    first?.below.add(entry);
    this.#first ??= { entry, below: new Sums(this.#indexes) };
    if (this.#head) this.#extend(this.#head, entry);
    else this.#head = { entry, below: new Sums(this.#indexes) };
  }

  found(standsOut: (entry: Entry) => boolean): OpeningTotal[] {
    if (!this.#first) return [];
    const { entry, below } = this.#first;
    const agreement = below.agreementWith(entry);
    if (agreement && agreement.addends > 1 && (agreement.throughout || agreement.telling || standsOut(entry))) {
      return [{ entry, agreement }, ...(this.#repeat ? [this.#repeat] : [])];
    }
    const coverTheTable = !this.#head;
    return coverTheTable || this.#sections[0]?.agreement.telling || standsOut(entry) ? this.#sections : [];
  }

  #extend(head: Head, entry: Entry): void {
    if (head.below.rows > LONGEST_SECTION) return;
    head.below.add(entry);
    const agreement = head.below.agreementWith(head.entry);
    if (!agreement?.exact || !agreement.throughout || agreement.addends < 2) return;
    this.#sections.push({ entry: head.entry, agreement });
    this.#head = undefined;
  }
}
