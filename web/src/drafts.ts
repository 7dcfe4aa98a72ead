import { customRef, type Ref } from "vue";

const PREFIX = "glassloop.draft ";
const KEEP_MS = 7 * 24 * 3_600_000;

/** What the browser's storage had no room for. It lasts as long as the page. */
const overflow = new Map<string, unknown>();
let owner = "";

function stored(key: string): { readonly at: number; readonly value: unknown } | null {
  return JSON.parse(localStorage.getItem(key) ?? "null");
}

function dropWhere(isDone: (key: string) => boolean): void {
  for (const key of Object.keys(localStorage)) if (key.startsWith(PREFIX) && isDone(key)) localStorage.removeItem(key);
}

/** Each user of each server has drafts of their own. */
export function openDrafts(userId = ""): void {
  owner = `${PREFIX}${JSON.stringify([location.pathname, userId])} `;
  dropWhere((key) => (stored(key)?.at ?? 0) < Date.now() - KEEP_MS);
}

export function dropDrafts(): void {
  overflow.clear();
  dropWhere((key) => key.startsWith(owner));
}

/** What a person has typed and not yet sent. Assign a whole new value to keep it, and `undefined` to drop it. */
export function useDraft<Value>(name: string): Ref<Value | undefined> {
  const key = owner + name;
  let current = (overflow.get(key) ?? stored(key)?.value) as Value | undefined;
  return customRef((track, trigger) => ({
    get(): Value | undefined {
      track();
      return current;
    },
    set(value: Value | undefined): void {
      current = value;
      overflow.delete(key);
      localStorage.removeItem(key);
      try {
        if (value) localStorage.setItem(key, JSON.stringify({ at: Date.now(), value }));
      } catch {
        overflow.set(key, value);
      }
      trigger();
    },
  }));
}
