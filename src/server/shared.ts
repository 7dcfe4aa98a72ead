/** Lets readers who hold equal large values hold one copy. A value is kept for only as long as someone holds it. */
export class Shared<Value extends object> {
  readonly #copies = new Map<string, WeakRef<Value>>();
  readonly #collected = new FinalizationRegistry<string>((key) => {
    if (!this.#copies.get(key)?.deref()) this.#copies.delete(key);
  });

  get(key: string, make: () => Value): Value {
    const copy = this.#copies.get(key)?.deref();
    if (copy) return copy;
    const value = make();
    this.#copies.set(key, new WeakRef(value));
    this.#collected.register(value, key);
    return value;
  }
}
