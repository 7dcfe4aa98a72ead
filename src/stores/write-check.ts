import type { Append } from "./claim.ts";

/** Tells whether a store can be written. A nearly full disk takes a small write, so a failed one sets the size. */
export class WriteCheck {
  readonly #write: (bytes: number) => Promise<unknown>;
  #failedBytes = 0;

  /** `write` commits that many bytes in place of those that it wrote last. */
  constructor(write: (bytes: number) => Promise<unknown>) {
    this.#write = write;
  }

  /** Passes on the result of an append. */
  watch<Result>({ entries, parts, snapshot }: Append, written: Promise<Result>): Promise<Result> {
    return written.catch((error) => {
      const bytes = [...entries.map(({ json }) => json), ...parts.values(), snapshot?.json ?? ""].reduce(
        (sum, json) => sum + Buffer.byteLength(json),
        0,
      );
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
