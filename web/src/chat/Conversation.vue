<script setup lang="ts">
import { computed, onMounted, onUnmounted, ref, useTemplateRef, watch } from "vue";
import { t } from "../i18n/index.ts";
import { replacedRuns, type Trace } from "../run/trace.ts";
import Icon from "../ui/Icon.vue";
import Turn from "./Turn.vue";

const { traces, runId, step } = defineProps<{ traces: readonly Trace[]; runId: string; step?: number }>();
const NEAR_END_PX = 40;
const scroller = useTemplateRef("scroller");
const content = useTemplateRef("content");
const latest = computed(() => traces.at(-1)?.thread.run);
const replaced = computed(() => replacedRuns(traces));
/** Keeps the end in sight as the run grows, until the reader scrolls up. */
const following = ref(false);
const atEnd = ref(true);
let lastTop = 0;

function toEnd(): void {
  following.value = true;
  scroller.value?.scrollTo({ top: scroller.value.scrollHeight });
}

function onScroll(): void {
  if (!scroller.value) return;
  const { scrollTop, scrollHeight, clientHeight } = scroller.value;
  atEnd.value = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  if (atEnd.value || scrollTop < lastTop) following.value = atEnd.value;
  lastTop = scrollTop;
}

/** What the reader unfolds stays where it is, and is not growth to follow. */
function onClick({ target }: MouseEvent): void {
  if ((target as Element).closest("[aria-expanded], summary")) following.value = false;
}

function arrive(): void {
  const row = content.value?.querySelector<HTMLElement>(`[data-step="${step}"]`);
  following.value = false;
  if (row) {
    row.focus({ preventScroll: true });
    row.scrollIntoView();
    // Again once the blocks around it have their real heights.
    requestAnimationFrame(() => requestAnimationFrame(() => row.scrollIntoView()));
  } else if (latest.value?.runId === runId && latest.value.ending?.status !== "completed") toEnd();
  else content.value?.querySelector(".turn.open")?.scrollIntoView();
}

const growth = new ResizeObserver(() => (following.value ? toEnd() : onScroll()));
onMounted(() => {
  arrive();
  if (content.value) growth.observe(content.value);
  content.value?.addEventListener("click", onClick);
});
onUnmounted(() => growth.disconnect());
watch(() => [runId, step], arrive, { flush: "post" });
</script>

<template>
  <div class="view conversation">
    <div ref="scroller" class="scroll" @scroll.passive="onScroll">
      <div ref="content" class="column">
        <Turn
          v-for="trace in traces"
          :key="trace.summary.runId"
          :trace="trace"
          :open="trace.summary.runId === runId"
          :latest="trace.thread.run === latest"
          :replaced="replaced.has(trace.summary.runId)"
        />
      </div>
    </div>
    <button
      v-if="!atEnd && !following"
      type="button"
      class="button square jump"
      :title="t.chat.latest"
      :aria-label="t.chat.latest"
      @click="toEnd"
    >
      <Icon name="down" />
    </button>
  </div>
</template>

<style scoped>
.conversation {
  position: relative;
}
.jump {
  position: absolute;
  bottom: 10px;
  left: calc(50% - 14px);
  border-radius: 50%;
}
</style>
