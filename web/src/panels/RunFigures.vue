<script setup lang="ts">
import { computed, ref, watch } from "vue";
import { usageOf } from "../core.ts";
import { t } from "../i18n/index.ts";
import { figuresOf } from "../run/figures.ts";
import type { Trace } from "../run/trace.ts";
import StatusMark from "../ui/StatusMark.vue";

const { trace } = defineProps<{ trace: Trace }>();
const TICK_MS = 200;
// Counted from when the event arrived, since this clock and the server's may differ.
const sinceMs = ref(0);
watch(
  [() => trace.summary.runId, () => trace.thread.seq],
  (_now, _before, onCleanup) => {
    sinceMs.value = 0;
    if (trace.thread.run.ending) return;
    const arrived = performance.now();
    const timer = setInterval(() => {
      sinceMs.value = performance.now() - arrived;
    }, TICK_MS);
    onCleanup(() => clearInterval(timer));
  },
  { immediate: true },
);
const figures = computed(() => figuresOf(trace, sinceMs.value));
</script>

<template>
  <dl>
    <div>
      <dt class="meta">{{ t.run.status }}</dt>
      <dd><StatusMark role="status" :status="trace.summary.status" worded /></dd>
    </div>
    <div v-for="(figure, name) in figures" :key="name" :data-figure="name">
      <dt class="meta">{{ t.run[name] }}</dt>
      <dd :title="name === 'cost' && usageOf(trace.thread.run).unpricedTokens ? t.usage.partial : undefined">
        {{ figure }}
      </dd>
    </div>
  </dl>
</template>

<style scoped>
dl {
  display: contents;
  white-space: nowrap;
}
dd {
  display: flex;
  font-weight: 500;
  font-variant-numeric: tabular-nums;
}
[data-figure="time"] {
  min-width: 48px;
}
[data-figure="model"] {
  max-width: 260px;
  overflow: hidden;
}
@media (max-width: 760px) {
  [data-figure="model"] {
    order: 1;
    max-width: 140px;
  }
}
</style>
