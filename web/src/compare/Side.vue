<script setup lang="ts">
import { provide, toRef } from "vue";
import { t } from "../i18n/index.ts";
import type { Feed } from "../run/feed.ts";
import { answeringStep, type Chapter, type Trace } from "../run/trace.ts";
import { FEED } from "../run/use-run.ts";
import StepRow from "../steps/StepRow.vue";

const { feed } = defineProps<{ feed?: Feed; trace: Trace; chapter?: Chapter; differing: ReadonlySet<string> }>();
provide(
  FEED,
  toRef(() => feed),
);
</script>

<template>
  <div class="steps">
    <StepRow
      v-if="chapter"
      :run-id="trace.summary.runId"
      :chapter="chapter"
      :differing="differing"
      :answers="chapter.number === answeringStep(trace)"
      :draft="chapter.number === trace.thread.run.asking?.number ? trace.draft : undefined"
    />
    <p v-else class="cell muted">{{ t.compare.absent }}</p>
  </div>
</template>

<style scoped>
.steps > .step {
  margin: 0;
  border: 0;
}
.steps > p {
  padding-left: var(--rail);
}
</style>
