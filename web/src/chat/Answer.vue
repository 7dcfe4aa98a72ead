<script setup lang="ts">
import { computed } from "vue";
import { t } from "../i18n/index.ts";
import { answerOf, type Trace } from "../run/trace.ts";
import CopyButton from "../ui/CopyButton.vue";
import Markdown from "../ui/Markdown.vue";

const { trace } = defineProps<{ trace: Trace }>();
const text = computed(() => answerOf(trace));
const ending = computed(() => trace.thread.run.ending);
const mark = computed(() => {
  if (ending.value?.output === undefined) return trace.thread.run.cutOff ? "cutOff" : undefined;
  return ending.value.fallback ? "fallback" : ending.value.status === "stopped" ? "bestSoFar" : undefined;
});
</script>

<template>
  <article v-if="text" class="answer" :aria-label="t.run.answer" :aria-busy="!ending">
    <div class="grow">
      <span v-if="mark" class="tag" data-tone="wait">{{ t.run[mark] }}</span>
      <Markdown :text="text" :streaming="!ending" />
    </div>
    <CopyButton v-if="ending" :text="() => text" />
  </article>
</template>

<style scoped>
.answer {
  display: flex;
  gap: 4px;
  padding-left: 2px;
  contain: paint;
}
.tag {
  margin-bottom: 6px;
}
@media (hover: hover) {
  .answer:not(:hover, :focus-within) .button {
    opacity: 0;
  }
}
</style>
