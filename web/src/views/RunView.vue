<script setup lang="ts">
import { computed, provide, ref, watch } from "vue";
import { client } from "../api/http.ts";
import { isOperator } from "../api/session.ts";
import { useAction } from "../api/use-request.ts";
import Composer from "../chat/Composer.vue";
import Conversation from "../chat/Conversation.vue";
import { named, t } from "../i18n/index.ts";
import DiagnosisPanel from "../panels/DiagnosisPanel.vue";
import ForkDialog from "../panels/ForkDialog.vue";
import RequestDrawer from "../panels/RequestDrawer.vue";
import RunHeader from "../panels/RunHeader.vue";
import Timeline from "../panels/Timeline.vue";
import { go, links, type Tab } from "../router.ts";
import { FEED, useRun } from "../run/use-run.ts";
import RunList from "../shell/RunList.vue";
import { runsVersion } from "../shell/state.ts";
import TopBar from "../shell/TopBar.vue";
import { STEP_ACTIONS } from "../steps/step-actions.ts";
import CopyButton from "../ui/CopyButton.vue";
import Icon from "../ui/Icon.vue";
import Modal from "../ui/Modal.vue";
import Problem from "../ui/Problem.vue";
import Unloaded from "../ui/Unloaded.vue";

const { runId, tab } = defineProps<{ runId: string; tab: Tab; step?: number }>();
const { feed, trace, error, retry } = useRun(() => runId);
const traces = computed(() => feed.value?.traces.value ?? []);
const status = computed(() => trace.value?.summary.status);
/** A sub-agent's run is driven by its parent, so it takes no messages of its own. */
const delegated = computed(() => trace.value?.summary.parentRunId !== undefined);

const request = ref<{ runId: string; step: number }>();
const forking = ref<{ from?: number }>();
const picking = ref(false);
provide(FEED, feed);
provide(STEP_ACTIONS, {
  showRequest: (runId, step) => {
    request.value = { runId, step };
  },
  fork: (step) => {
    forking.value = { from: step };
  },
});

const cancelling = useAction();
function cancel(): Promise<void> {
  return cancelling.attempt(() => client.cancel(runId).finally(() => feed.value?.refresh()));
}

watch(
  () => runId,
  () => {
    request.value = forking.value = cancelling.error.value = undefined;
  },
);
watch([status, () => runId], () => runsVersion.value++);
// Words that came too late for the open run start the next one, and the reader goes with them.
watch(
  () => [runId, traces.value.length],
  ([, runs], [openBefore, runsBefore]) => {
    const next = trace.value?.thread.run.ending?.nextRunId;
    if (
      next &&
      runId === openBefore &&
      runsBefore &&
      runs !== runsBefore &&
      next === traces.value.at(-1)?.summary.runId
    )
      go(links.run(next, tab));
  },
);
const address = (): string => location.href;
</script>

<template>
  <TopBar :title="trace?.summary.task || trace?.summary.agent || ''">
    <template v-if="trace">
      <code class="muted id">{{ runId }}</code>
      <CopyButton class="id" :text="address" icon="link" :label="t.run.copyLink" />
      <button
        v-if="(status === 'running' || status === 'waiting') && !delegated"
        type="button"
        class="button action"
        :disabled="cancelling.busy.value"
        @click="cancel"
      >
        <Icon name="cancelled" /><span>{{ t.run.cancel }}</span>
      </button>
      <a v-if="trace.summary.forkedFrom" class="button action" :href="links.compare(trace.summary.forkedFrom, runId)"
        ><Icon name="compare" /><span>{{ t.run.compareOriginal }}</span></a
      >
      <button v-else type="button" class="button action" @click="picking = true">
        <Icon name="compare" /><span>{{ t.run.compare }}</span>
      </button>
      <button v-if="isOperator && !delegated" type="button" class="button action" @click="forking = {}">
        <Icon name="fork" /><span>{{ t.run.fork }}</span>
      </button>
    </template>
  </TopBar>
  <template v-if="trace">
    <p v-if="error" role="alert" class="banner toned" data-tone="wait">
      {{ error.code === "offline" ? t.run.reconnecting : `${named(t.errors, error.code)}: ${error.message}` }}
    </p>
    <Problem :error="cancelling.error.value" class="banner" />
    <RunHeader :trace="trace" :tab="tab" />
    <Conversation v-if="tab === 'steps'" :traces="traces" :run-id="runId" :step="step" />
    <Timeline
      v-else-if="tab === 'timeline'"
      :run-id="runId"
      :chapters="trace.chapters"
      :total-ms="trace.thread.run.activeMs"
    />
    <DiagnosisPanel v-else :key="runId" :summary="trace.summary" :seq="trace.thread.seq" />
    <RequestDrawer v-if="request" v-bind="request" @close="request = undefined" />
    <ForkDialog v-if="forking" :trace="trace" :from="forking.from" @close="forking = undefined" />
    <Modal v-if="picking" :title="t.compare.pick" @close="picking = false"
      ><RunList :except="runId" :link="(other) => links.compare(runId, other)" /></Modal
    >
  </template>
  <div v-else class="view"><Unloaded :error="error" :missing="t.run.missing" @retry="retry" /></div>
  <div v-if="feed && !delegated && (trace || !error)" v-show="tab === 'steps'" class="column composing">
    <Composer :key="feed.threadId" :thread-id="feed.threadId" :thread="trace && traces.at(-1)?.thread" />
  </div>
</template>

<style scoped>
.banner {
  padding: 5px var(--gutter);
  background: var(--wash);
  font-size: var(--sm);
}
.composing {
  padding-block: 4px 16px;
}
code.id {
  flex: none;
  max-width: 200px;
  margin-inline: 16px -4px;
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
}
@media (max-width: 760px) {
  .id {
    display: none;
  }
  .action {
    margin-right: -8px;
    border: 0;
    background: none;
    box-shadow: none;
  }
  .action span {
    position: absolute;
    width: 1px;
    overflow: hidden;
    clip-path: inset(50%);
  }
}
</style>
