<script setup lang="ts">
import { computed } from "vue";
import Card from "../cards/Card.vue";
import EndingCard from "../cards/EndingCard.vue";
import PendingCards from "../cards/PendingCards.vue";
import { toArray } from "../core.ts";
import { duration } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import { links } from "../router.ts";
import { eventsOf, type Trace } from "../run/trace.ts";
import StepTable from "../steps/StepTable.vue";
import Deadline from "../ui/Deadline.vue";
import Icon from "../ui/Icon.vue";
import StatusMark from "../ui/StatusMark.vue";
import Answer from "./Answer.vue";
import History from "./History.vue";
import Task from "./Task.vue";

/** One run of a thread. Only the open one shows its steps. */
const { trace, open } = defineProps<{ trace: Trace; open: boolean; latest: boolean; replaced: boolean }>();
const run = computed(() => trace.thread.run);
/** All that the user said, in order. The open run shows what was added later at the step that took it. */
const said = computed(() => {
  const [carried = [], ...added] = toArray(trace.chapters).map(({ joined }) => joined);
  return [carried, run.value.input, ...(open ? [] : added)].filter((parts) => parts.length > 0);
});
const opening = computed(() => toArray(trace.chapters)[0]);
const history = computed(() =>
  (opening.value ? eventsOf(opening.value) : []).flatMap((event) =>
    event.type === "history.added" ? event.message : [],
  ),
);
const cutShort = computed(() => run.value.ending && !["completed", "waiting"].includes(run.value.ending.status));
</script>

<template>
  <div class="turn stack" :class="{ open }">
    <History v-if="history.length > 0" :messages="history" />
    <p v-if="replaced" class="row"><span class="tag" data-tone="wait">{{ t.chat.replaced }}</span></p>
    <Task v-for="(parts, index) in said" :key="index" :input="parts" />
    <a v-if="!open" class="row meta closed" :href="links.run(run.runId)">
      <StatusMark :status="trace.summary.status" />{{ t.run.stepCount(trace.summary.steps) }} ·
      {{ duration(run.activeMs) }}<Icon name="chevron" :size="12" />
    </a>
    <StepTable v-else-if="trace.chapters?.rest" :trace="trace" main />
    <p v-else-if="!run.ending" class="row muted"><Icon name="running" />{{ t.run.queued }}</p>
    <Answer :trace="trace" />
    <!-- A sub-agent's requests are settled in its parent's run. -->
    <PendingCards v-if="!run.parentRunId" :run="run" />
    <Card
      v-if="run.ending?.wakeAt && run.ending.reason?.code === 'sleep'"
      tone="plain"
      icon="clock"
      :title="t.cards.sleeping"
    >
      <Deadline :at="run.ending.wakeAt" :words="t.cards.wakes" />
    </Card>
    <EndingCard
      v-if="open && cutShort && run.ending"
      :key="trace.thread.seq"
      :run="run"
      :ending="run.ending"
      :resumable="latest && !run.parentRunId"
    />
    <div v-if="latest && trace.thread.inbox.length > 0" class="stack unread">
      <Task :input="trace.thread.inbox" />
      <p class="row meta"><Icon name="clock" />{{ t.chat.unread }}</p>
    </div>
  </div>
</template>

<style scoped>
.turn {
  gap: 14px;
  padding-block: 20px 16px;
}
.unread {
  gap: 4px;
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
