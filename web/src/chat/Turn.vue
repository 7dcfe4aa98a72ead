<script setup lang="ts">
import { computed } from "vue";
import EndingCard from "../cards/EndingCard.vue";
import PendingCard from "../cards/PendingCard.vue";
import { pendingOf } from "../core.ts";
import { duration } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import { links } from "../router.ts";
import type { Trace } from "../run/trace.ts";
import StepTable from "../steps/StepTable.vue";
import Icon from "../ui/Icon.vue";
import StatusMark from "../ui/StatusMark.vue";
import Answer from "./Answer.vue";
import Task from "./Task.vue";

/** One run of a thread. Only the open one shows its steps. */
const { trace } = defineProps<{ trace: Trace; open: boolean; latest: boolean }>();
const run = computed(() => trace.thread.run);
const cutShort = computed(() => run.value.ending && !["completed", "waiting"].includes(run.value.ending.status));
</script>

<template>
  <div class="turn stack" :class="{ open }">
    <Task v-if="run.input.length > 0" :input="run.input" />
    <a v-if="!open" class="row meta closed" :href="links.run(run.runId)">
      <StatusMark :status="trace.summary.status" />{{ t.run.stepCount(trace.summary.steps) }} ·
      {{ duration(run.activeMs) }}<Icon name="chevron" :size="12" />
    </a>
    <StepTable v-else-if="trace.chapters?.rest" :trace="trace" main />
    <p v-else-if="!run.ending" class="row muted"><Icon name="running" />{{ t.run.queued }}</p>
    <Answer :trace="trace" />
    <!-- A sub-agent's requests are settled in its parent's run. -->
    <PendingCard
      v-for="pending in run.parentRunId ? [] : pendingOf(run)"
      :key="`${pending.id} ${pending.request}`"
      :run-id="run.runId"
      :pending="pending"
    />
    <EndingCard
      v-if="open && cutShort && run.ending"
      :key="trace.thread.seq"
      :run="run"
      :ending="run.ending"
      :resumable="latest && !run.parentRunId"
    />
  </div>
</template>

<style scoped>
.turn {
  gap: 14px;
  padding-block: 20px 16px;
}
.closed {
  align-self: start;
  gap: 6px;
  margin-block: -2px -6px;
  padding-left: 2px;
}
.closed:hover {
  color: var(--text);
}
</style>
