import { onScopeDispose, type Ref, ref } from "vue";

const TICK_MS = 1000;
/** A `Date` header counts whole seconds, and takes time to arrive. */
const NOISE_MS = 2000;
let skewMs = 0;

export function learnServerTime({ headers }: Response): void {
  const skew = Date.parse(headers.get("Date") ?? "") - Date.now();
  if (!Number.isNaN(skew)) skewMs = Math.abs(skew) > NOISE_MS ? skew : 0;
}

/** The time on the server's clock, by which events and deadlines are stamped. */
export function serverNow(): number {
  return Date.now() + skewMs;
}

export function useNow(): Readonly<Ref<number>> {
  const now = ref(serverNow());
  const timer = setInterval(() => {
    now.value = serverNow();
  }, TICK_MS);
  onScopeDispose(() => clearInterval(timer));
  return now;
}
