<script setup lang="ts">
import { computed, inject, ref } from "vue";
import { client } from "../api/http.ts";
import { isOperator, session } from "../api/session.ts";
import { useAction } from "../api/use-request.ts";
import { childCallLimit, type Ending, isOver, type Limits, type RunState } from "../core.ts";
import { named, t, worded } from "../i18n/index.ts";
import { links } from "../router.ts";
import { FEED } from "../run/use-run.ts";
import Problem from "../ui/Problem.vue";
import Recorded from "../ui/Recorded.vue";
import { STATUS_TONES } from "../ui/tone.ts";
import Card from "./Card.vue";

/** For a run that stopped, failed or was cancelled. Only a thread's latest run can be resumed. */
const { run, ending } = defineProps<{ run: RunState; ending: Ending; resumable: boolean }>();
const feed = inject(FEED);
const { busy, error, attempt } = useAction();
const code = ending.reason?.code ?? "";
const limit =
  ending.status === "stopped" && Object.hasOwn(t.value.cards.limits, code) ? (code as keyof Limits) : undefined;
const reached = limit === "childCalls" ? childCallLimit(run.limits) : ((limit && run.limits[limit]) ?? 0);
// Only an operator may go above the agent's own limit.
const ceiling = limit && !isOperator.value ? session.value?.agent.limits[limit] : undefined;
const raised = ref(Math.min(reached * 2, ceiling ?? Number.POSITIVE_INFINITY));
const title = computed(() =>
  limit ? t.value.cards.limits[limit] : named(t.value.cards.endings, code, t.value.status[ending.status]),
);
const reason = computed(() => (ending.reason && isOperator.value ? worded("reasons", ending.reason) : undefined));

function resume(): Promise<void> {
  return attempt(async () => {
    await client.resume(run.runId, { limits: limit && { [limit]: raised.value } });
    await feed?.value?.refresh();
  });
}
</script>

<template>
  <Card
    :tone="STATUS_TONES[ending.status]"
    :icon="ending.status"
    :title="title"
    :tool="limit ? `${limit} = ${reached}` : ending.status === 'failed' ? code : undefined"
  >
    <template v-if="!isOver(run)">
      <div v-if="!limit">
        <p class="verbatim">{{ reason?.text ?? t.cards.operatorSees }}</p>
        <Recorded :text="reason?.recorded" />
      </div>
      <form class="row wrap" @submit.prevent="resume">
        <p v-if="resumable && ceiling !== undefined && ceiling <= reached" class="muted grow">
          {{ t.cards.operatorOnly }}
        </p>
        <template v-else-if="resumable">
          <label v-if="limit" class="row">
            <span class="label fixed">{{ t.cards.newLimit }}</span>
            <input
              v-model.number="raised"
              class="input"
              type="number"
              required
              :min="reached"
              :max="ceiling"
              :step="['cost', 'costUsd', 'seconds'].includes(limit) ? 'any' : 1"
            >
          </label>
          <button type="submit" class="button primary" :disabled="busy || (limit && raised <= reached)">
            {{ t.cards.resume }}
          </button>
        </template>
        <a v-if="isOperator" class="button" :href="links.run(run.runId, 'diagnosis')">{{ t.cards.why }}</a>
      </form>
      <Problem :error="error" />
    </template>
  </Card>
</template>

<style scoped>
.input {
  width: 104px;
}
</style>
