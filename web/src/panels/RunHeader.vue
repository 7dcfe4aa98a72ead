<script setup lang="ts">
import { computed } from "vue";
import { tabs } from "../api/session.ts";
import { t } from "../i18n/index.ts";
import { links, type Tab } from "../router.ts";
import type { Trace } from "../run/trace.ts";
import { listedLabel, menuOpen } from "../shell/state.ts";
import { shortId } from "../text/values.ts";
import Icon from "../ui/Icon.vue";
import RunFigures from "./RunFigures.vue";
import TimeStrip from "./TimeStrip.vue";

const { trace } = defineProps<{ trace: Trace; tab: Tab }>();
const run = computed(() => trace.thread.run);
const taint = computed(() => trace.thread.taint.map(({ name }) => name).join(", "));

function listRuns(label: string): void {
  listedLabel.value = label;
  menuOpen.value = true;
}
</script>

<template>
  <div class="header">
    <div class="column">
      <div class="row wrap figures">
        <RunFigures :trace="trace" />
        <div class="row wrap marks">
          <a v-if="trace.summary.parentRunId" class="tag" data-tone="model" :href="links.run(trace.summary.parentRunId)"
            ><Icon name="up" :size="12" />{{ t.run.parent }}</a
          >
          <a v-if="trace.summary.forkedFrom" class="tag" data-tone="model" :href="links.run(trace.summary.forkedFrom)"
            ><Icon name="fork" :size="12" />{{ t.run.forkOf }} {{ shortId(trace.summary.forkedFrom) }}</a
          >
          <span v-if="trace.thread.config?.owner" class="tag" data-tone="model" :title="t.run.activeAgent"
            ><Icon name="swap" :size="12" />{{ trace.thread.config.name }}</span
          >
          <button
            v-for="label in run.labels"
            :key="label"
            type="button"
            class="tag"
            data-tone="plain"
            @click="listRuns(label)"
          >
            {{ label }}
          </button>
          <span v-if="run.background" class="tag" data-tone="plain">{{ t.run.background }}</span>
          <span
            v-if="run.policy.autoApprove?.length"
            class="tag"
            data-tone="wait"
            :title="`${t.run.autoApprove} ${run.policy.autoApprove.join(', ')}`"
            >{{
              t.run.rules
            }}</span
          >
          <span v-if="run.policy.dryRun" class="tag" data-tone="plain">{{ t.run.dryRun }}</span>
          <span v-if="run.policy.readOnly" class="tag" data-tone="plain">{{ t.run.readOnly }}</span>
          <span v-if="taint" class="tag" data-tone="taint" :title="`${t.run.taintedBy} ${taint}`"
            ><Icon name="shield" :size="12" />{{ t.run.tainted }}</span
          >
        </div>
      </div>
      <div class="row tabs">
        <nav class="row fixed">
          <a
            v-for="each in tabs"
            :key="each"
            :href="links.run(run.runId, each)"
            :aria-current="each === tab ? 'page' : undefined"
            >{{
              t.run.tabs[each]
            }}</a
          >
        </nav>
        <TimeStrip :run-id="run.runId" :chapters="trace.chapters" :total-ms="run.activeMs" />
      </div>
    </div>
  </div>
</template>

<style scoped>
.header {
  border-bottom: 1px solid var(--line);
}
.figures {
  gap: 6px clamp(20px, 2.6vw, 36px);
  padding-block: 12px 6px;
}
.marks {
  order: 2;
  margin-left: auto;
}
.marks:empty {
  display: none;
}
.marks .tag {
  padding: 2px 8px;
  font-size: var(--sm);
}
.tabs {
  justify-content: space-between;
  gap: 28px;
}
nav {
  gap: 20px;
}
nav a {
  margin-bottom: -1px;
  padding-block: 8px;
  border-bottom: 2px solid transparent;
  color: var(--text-3);
  font-weight: 500;
}
nav a:hover,
nav a[aria-current] {
  color: var(--text);
}
nav a[aria-current] {
  border-color: var(--text);
}
</style>
