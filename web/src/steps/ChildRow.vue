<script setup lang="ts">
import { computed, ref } from "vue";
import { type CallState, type Json, sliceText } from "../core.ts";
import { named, t } from "../i18n/index.ts";
import type { Chapter } from "../run/trace.ts";
import { asTerminalShows, revealed, textOfValue } from "../text/values.ts";
import Icon from "../ui/Icon.vue";
import CallCells from "./CallCells.vue";
import ChildCalls from "./ChildCalls.vue";
import { markOf, resultOf, statusOf } from "./calls.ts";
import SubagentRun from "./SubagentRun.vue";

const { call, chapter } = defineProps<{ call: CallState; chapter: Chapter }>();
const LINE_CHARS = 120;
const open = ref(false);
const mark = computed(() => markOf(call));
const input = computed(() => (Object.keys(call.input).length > 0 ? line(call.input) : ""));
const outcome = computed(() => {
  const observation = call.result?.observation;
  if (!observation) {
    const progress = call.status === "running" ? chapter.progress?.[call.call.id] : undefined;
    return (
      line(typeof progress === "string" ? asTerminalShows(progress).split("\n").at(-1) : progress) || statusOf(call)
    );
  }
  return observation.ok ? line(resultOf(call)) : named(t.value.step.failures, observation.code);
});

function line(value: Json | undefined): string {
  return revealed(sliceText(textOfValue(value, 0), 0, LINE_CHARS));
}
</script>

<template>
  <button type="button" class="child mono" :aria-expanded="open" @click="open = !open">
    <Icon :name="mark.icon" class="toned" :data-tone="mark.tone" />
    <span class="truncate">
      <span class="muted id">{{ call.call.id }}</span>
      <b class="toned" :data-tone="call.kind ? 'plain' : 'tool'">{{ revealed(call.tool) }}</b>
      <span class="muted">{{ input }}</span>
    </span>
    <span class="truncate" :class="{ toned: mark.tone !== 'good' }" :data-tone="mark.tone">{{ outcome }}</span>
  </button>
  <template v-if="open">
    <div class="detail"><CallCells :call="call" :chapter="chapter" /></div>
    <ChildCalls v-if="call.children.length > 0" :call="call" :chapter="chapter" />
    <SubagentRun v-if="call.subagent" :run-id="call.subagent.runId" :call="call" />
  </template>
</template>

<style scoped>
.child {
  display: grid;
  grid-template-columns: auto 1.4fr 1fr;
  align-items: center;
  gap: 8px;
  width: 100%;
  height: var(--row);
  padding-inline: 10px;
}
.child:hover,
.child[aria-expanded="true"] {
  background: var(--hover);
}
b {
  margin-right: 8px;
  font-weight: 600;
}
.detail {
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(min(280px, 100%), 1fr));
  border-block: 1px solid var(--line);
}
.id {
  margin-right: 8px;
}
@container steps (max-width: 480px) {
  .id {
    display: none;
  }
}
</style>
