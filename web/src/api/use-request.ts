import { type Ref, ref, type ShallowRef, shallowRef, watch } from "vue";
import { asClientError, type ClientError, type Query } from "./http.ts";

interface Action {
  readonly busy: Ref<boolean>;
  readonly error: ShallowRef<ClientError | undefined>;
  /** Does nothing while earlier work is in flight, so a double click acts once. */
  attempt(work: () => Promise<unknown>): Promise<void>;
}

export function useAction(): Action {
  const busy = ref(false);
  const error = shallowRef<ClientError>();
  async function attempt(work: () => Promise<unknown>): Promise<void> {
    if (busy.value) return;
    busy.value = true;
    error.value = undefined;
    try {
      await work();
    } catch (thrown) {
      error.value = asClientError(thrown);
    } finally {
      busy.value = false;
    }
  }
  return { busy, error, attempt };
}

interface Loaded<Value> {
  readonly value: ShallowRef<Value | undefined>;
  readonly error: ShallowRef<ClientError | undefined>;
  reload(): Promise<void>;
}

/** Loads now and whenever `key` changes. The last value stays meanwhile, and an overtaken reply is dropped. */
export function useLoaded<Value>(key: () => unknown, load: () => Promise<Value>): Loaded<Value> {
  const value = shallowRef<Value>();
  const error = shallowRef<ClientError>();
  let latest = 0;
  async function reload(): Promise<void> {
    const turn = ++latest;
    try {
      const loaded = await load();
      if (turn === latest) [value.value, error.value] = [loaded, undefined];
    } catch (thrown) {
      if (turn === latest) error.value = asClientError(thrown);
    }
  }
  watch(key, reload, { immediate: true });
  return { value, error, reload };
}

interface Paged<Item> extends Omit<Loaded<unknown>, "value"> {
  readonly list: ShallowRef<{ readonly items: readonly Item[]; readonly hasMore: boolean } | undefined>;
  more(): Promise<void>;
}

/** A list that is read page by page. A reload reads every open page again, so that none goes stale. */
export function usePaged<Item>(
  filters: () => Query,
  read: (query: Query) => Promise<{ readonly items: readonly Item[]; readonly next?: string }>,
): Paged<Item> {
  let pages = 1;
  watch(
    filters,
    () => {
      pages = 1;
    },
    { flush: "sync" },
  );
  const {
    value: list,
    error,
    reload,
  } = useLoaded(filters, async () => {
    const items: Item[] = [];
    let before: string | undefined;
    for (let count = 0; count === 0 || (before && count < pages); count++) {
      const page = await read({ ...filters(), before });
      items.push(...page.items);
      before = page.next;
    }
    return { items, hasMore: before !== undefined };
  });
  function more(): Promise<void> {
    pages++;
    return reload();
  }
  return { list, error, reload, more };
}
