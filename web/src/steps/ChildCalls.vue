<script setup lang="ts">
import { computed, ref } from "vue";
import { type CallState, isOpen } from "../core.ts";
import { t } from "../i18n/index.ts";
import type { Chapter } from "../run/trace.ts";
import { inBlocks } from "../ui/blocks.ts";
import Icon from "../ui/Icon.vue";
import ChildRow from "./ChildRow.vue";

/** The calls that a tool's code made, a line each. */
const { call } = defineProps<{ call: CallState; chapter: Chapter }>();
const FEW = 10;
const all = ref(false);
const failed = computed(() => call.children.filter(({ result }) => result && !result.observation.ok));
const unfinished = computed(() => call.children.filter(isOpen));

/** Of many, the first few, and the first few of those that failed and of those that have yet to end. */
const shown = computed(() => {
  if (all.value || call.children.length <= 2 * FEW) return call.children;
  const picked = new Set([call.children, failed.value, unfinished.value].flatMap((calls) => calls.slice(0, FEW)));
  return call.children.filter((child) => picked.has(child));
});
</script>

<template>
  <section class="nested" :aria-label="t.step.callsOf(call.tool)">
    <p class="row wrap meta">
      <Icon name="tree" :size="12" /><code>{{ call.tool }}</code>{{ t.step.callCount(call.children.length) }}
      <span v-if="failed.length > 0" class="tag" data-tone="bad">{{ t.step.failedCount(failed.length) }}</span>
      <span v-if="unfinished.length > 0" class="tag" data-tone="wait">{{ t.step.openCount(unfinished.length) }}</span>
    </p>
    <div class="box">
      <div v-for="(block, index) in inBlocks(shown)" :key="index" class="block" :style="{ '--rows': block.length }">
        <ChildRow v-for="child in block" :key="child.call.id" :call="child" :chapter="chapter" />
      </div>
    </div>
    <button
      v-if="all || shown.length < call.children.length"
      type="button"
      class="link"
      :aria-expanded="all"
      @click="all = !all"
    >
      {{ all ? t.common.showLess : t.step.moreCalls(call.children.length - shown.length) }}
    </button>
  </section>
</template>

<style scoped>
.box {
  --row: 28px;
  margin-block: 6px 4px;
  border-radius: var(--radius);
}
</style>
