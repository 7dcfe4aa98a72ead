<script setup lang="ts">
import { computed, inject, ref, watch } from "vue";
import type { CallState } from "../core.ts";
import { t } from "../i18n/index.ts";
import { links } from "../router.ts";
import { FEED } from "../run/use-run.ts";
import Icon from "../ui/Icon.vue";
import Problem from "../ui/Problem.vue";
import StepTable from "./StepTable.vue";

const { runId, call } = defineProps<{ runId: string; call: CallState }>();
const parent = inject(FEED, undefined);
const feed = computed(() => parent?.value?.child(runId));
const trace = computed(() => feed.value?.traces.value.at(-1));
const open = ref(call.status !== "done");
// Relayed events are live only, so the journal is read for any that came while the page was not listening.
watch([open, () => call.status], () => open.value && feed.value?.refresh(), { immediate: true });
</script>

<template>
  <div class="nested stack">
    <div class="row">
      <button type="button" class="row grow meta" :aria-expanded="open" @click="open = !open">
        <Icon name="chevron" :size="12" :class="{ open }" />{{ t.step.subagent }}
        <code class="truncate">{{ call.tool }}</code>
        <span v-if="trace" class="fixed">{{ t.run.stepCount(trace.summary.steps) }}</span>
      </button>
      <a class="link fixed" :href="links.run(runId)">{{ t.step.openRun }}</a>
    </div>
    <template v-if="open">
      <StepTable v-if="trace" :trace="trace" />
      <Problem v-else :error="feed?.error.value" />
    </template>
  </div>
</template>

<style scoped>
.steps {
  margin: 0 0 5px 18px;
}
.open {
  rotate: 90deg;
}
code {
  color: var(--text-2);
}
</style>
