/** Makes a value once for each key. A failure is not kept, so the next caller tries again. */
export function shared<Value>(
  made: Map<string, Promise<Value>>,
  key: string,
  make: () => Promise<Value>,
): Promise<Value> {
  let value = made.get(key);
  if (!value) {
    value = make();
    made.set(key, value);
    value.catch(() => made.delete(key));
  }
  return value;
}

export type Queue = <Value>(work: () => Promise<Value>, signal?: AbortSignal) => Promise<Value>;

/** One piece of work at a time, in order. An abort frees its caller at once, and the next in line when the work has stopped. */
export function queue(): Queue {
  let last: Promise<unknown> = Promise.resolve();
  return (work, signal) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const leave = (): void => reject(signal?.reason);
      signal?.addEventListener("abort", leave, { once: true });
      last = last
        .then(() => (signal?.aborted ? undefined : work().then(resolve)))
        .catch(reject)
        .finally(() => signal?.removeEventListener("abort", leave));
    });
}
