/** A promise that tells when code first waits for it. `await` calls `then` only on a subclass. */
export class Watched<Value> extends Promise<Value> {
  onAwaited?: () => void;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  /** So that a child which fails unwatched is no unhandled rejection: the journal has its failure. */
  silence(): void {
    super.then(undefined, () => {});
  }

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<Fulfilled = Value, Rejected = never>(
    onFulfilled?: ((value: Value) => Fulfilled | PromiseLike<Fulfilled>) | null,
    onRejected?: ((reason: unknown) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<Fulfilled | Rejected> {
    this.onAwaited?.();
    this.onAwaited = undefined;
    return super.then(onFulfilled, onRejected);
  }
}
