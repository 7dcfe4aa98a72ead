<script setup lang="ts">
import { computed } from "vue";
import { isOperator } from "../api/session.ts";
import { duration, tokens } from "../i18n/format.ts";
import { named, t, worded } from "../i18n/index.ts";
import { spansOf, timeIn } from "../run/spans.ts";
import { type Chapter, type Draft, eventsOf } from "../run/trace.ts";
import Excerpt from "../ui/Excerpt.vue";
import ModelWait from "./ModelWait.vue";
import Remark from "./Remark.vue";

const { chapter } = defineProps<{ runId: string; chapter: Chapter; draft?: Draft; answers: boolean }>();
const step = computed(() => chapter.step);
const failures = computed(() => eventsOf(chapter).filter((event) => event.type === "model.failed"));
const interrupted = computed(() => eventsOf(chapter).findLast((event) => event.type === "model.interrupted"));
</script>

<template>
  <div class="cell">
    <Remark
      v-for="failure in failures"
      :key="failure.seq"
      tone="bad"
      :title="t.notes.modelFailed(failure.model)"
      v-bind="
        isOperator ? worded('reasons', failure.reason) : { text: named(t.cards.endings, failure.reason.code, '') }
      "
    />
    <template v-if="step">
      <Excerpt v-if="step.reasoning" class="muted" :text="step.reasoning" />
      <Excerpt v-if="step.text && !answers" :text="step.text" />
      <Remark
        v-for="(repair, index) in step.repairs"
        :key="index"
        tone="wait"
        :title="t.step.repaired"
        v-bind="worded('repairs', repair)"
      />
    </template>
    <template v-else-if="draft">
      <Excerpt v-if="draft.reasoning" class="muted" :text="draft.reasoning" tail />
      <ModelWait :run-id="runId" :chapter="chapter" :draft="draft" />
    </template>
    <template v-else-if="interrupted">
      <Excerpt v-if="interrupted.reasoning" class="muted" :text="interrupted.reasoning" />
      <p class="muted">{{ t.run.cutOff }}</p>
    </template>
    <p v-else class="muted">{{ t.step.noReply }}</p>
    <div class="row foot">
      <span v-if="step" class="meta" :title="step.model && `${step.model} · ${step.protocol}`"
        >{{ duration(timeIn(spansOf(chapter), "model")) }} · {{ tokens(step.usage) }} {{ t.notes.tokens }}</span
      >
      <slot />
    </div>
  </div>
</template>

<style scoped>
.foot {
  min-height: 20px;
}
</style>
