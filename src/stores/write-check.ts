import type { Entry } from "./entries.ts";

/** Tells whether a store can be written. A nearly full disk takes a small write, so a failed one sets the size. */
export class WriteCheck {
  readonly #write: (bytes: number) => Promise<unknown>;
  #failedBytes = 0;

  /** `write` commits that many bytes in place of those that it wrote last. */
  constructor(write: (bytes: number) => Promise<unknown>) {
    this.#write = write;
  }

  /** Passes on the result of an append of these entries. */
  watch<Result>(entries: readonly Entry[], append: Promise<Result>): Promise<Result> {
    return append.catch((error) => {
      const bytes = entries.reduce((sum, { json }) => sum + Buffer.byteLength(json), 0);
      this.#failedBytes = Math.max(this.#failedBytes, bytes);
      throw error;
    });
  }

  async run(): Promise<void> {
    const bytes = this.#failedBytes;
    if (bytes > 0) await this.#write(bytes);
    await this.#write(1);
    if (this.#failedBytes === bytes) this.#failedBytes = 0;
  }
}
