import {
  type ComputedRef,
  computed,
  type InjectionKey,
  onWatcherCleanup,
  type Ref,
  type ShallowRef,
  shallowRef,
  watch,
} from "vue";
import { type ClientError, client } from "../api/http.ts";
import { useLoaded } from "../api/use-request.ts";
import { Feed } from "./feed.ts";
import type { Trace } from "./trace.ts";

/** The feed of the run whose steps are being drawn. */
export const FEED: InjectionKey<Readonly<Ref<Feed | undefined>>> = Symbol();

interface OpenRun {
  readonly feed: ShallowRef<Feed | undefined>;
  readonly trace: ComputedRef<Trace | undefined>;
  readonly error: ComputedRef<ClientError | undefined>;
  retry(): Promise<unknown>;
}

/** Follows the thread that holds a run. Moving between the runs of one thread loads nothing again. */
export function useRun(runId: () => string): OpenRun {
  const feed = shallowRef<Feed>();
  const trace = computed(() => feed.value?.traces.value.find(({ summary }) => summary.runId === runId()));
  const home = useLoaded(runId, async () => {
    const { threadId } = trace.value?.summary ?? (await client.run(runId()));
    if (!trace.value && threadId === feed.value?.threadId) await feed.value.refresh();
    return threadId;
  });
  watch(home.value, (threadId) => {
    if (threadId === undefined) return;
    const leaving = new AbortController();
    onWatcherCleanup(() => leaving.abort());
    feed.value = Feed.following(threadId, leaving.signal);
  });
  return { feed, trace, error: computed(() => home.error.value ?? feed.value?.error.value), retry: home.reload };
}
