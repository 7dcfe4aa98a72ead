import type { Claim, Store } from "glassloop";

/** Stores only this many events, even if that splits a batch, and then dies. */
export function doomed(store: Store, afterEvents: number, die: () => Promise<void>): Store {
  let eventsLeft = afterEvents;
  const claim: Store["claim"] = async (...args) => {
    const held = await store.claim(...args);
    const append: Claim["append"] = async (events, options) => {
      const kept = events.slice(0, Math.max(0, eventsLeft));
      eventsLeft -= events.length;
      if (kept.length > 0) await held.append(kept, options);
      if (eventsLeft <= 0) await die();
    };
    return { ...held, append };
  };
  return { ...store, claim };
}
