<script setup lang="ts">
import { computed, onUnmounted, ref, watch } from "vue";
import { api } from "../api/routes.ts";
import { session } from "../api/session.ts";
import { usePaged } from "../api/use-request.ts";
import { moment, when } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import { shortId } from "../text/values.ts";
import Icon from "../ui/Icon.vue";
import Problem from "../ui/Problem.vue";
import SearchBox from "../ui/SearchBox.vue";
import StatusMark from "../ui/StatusMark.vue";
import { listedLabel, runsVersion } from "./state.ts";

const { except } = defineProps<{ link: (runId: string) => string; current?: string; except?: string }>();
const POLL_MS = 5000;
const search = ref("");
const status = ref("");
// A sub-agent's run is shown inside its parent's, and a fork's copies of earlier runs inside the fork.
const { list, error, reload, more } = usePaged(
  () => ({ search: search.value, status: status.value, label: listedLabel.value, topLevel: true }),
  api.runs,
);
const runs = computed(() => list.value?.items.filter((run) => run.runId !== except));

watch(runsVersion, reload);
// A search reads much more than a list does.
const polling = setInterval(() => document.hidden || search.value || reload(), POLL_MS);
onUnmounted(() => clearInterval(polling));
</script>

<template>
  <section class="runs view" :aria-label="t.shell.runs">
    <div class="row filters">
      <SearchBox v-model="search" :label="t.shell.search" />
      <select v-model="status" class="input fixed" :aria-label="t.shell.status">
        <option value="">{{ t.shell.anyStatus }}</option>
        <option v-for="(name, value) in t.status" :key="value" :value="value">{{ name }}</option>
      </select>
    </div>
    <button
      v-if="listedLabel"
      type="button"
      class="tag narrowed"
      data-tone="model"
      :title="t.shell.allLabels"
      @click="listedLabel = ''"
    >
      <span class="truncate">{{ listedLabel }}</span><Icon name="close" :size="12" />
    </button>
    <div class="scroll">
      <Problem :error="error" class="aside" />
      <a
        v-for="run in runs"
        :key="run.runId"
        class="run"
        :href="link(run.runId)"
        :aria-current="run.runId === current ? 'page' : undefined"
      >
        <StatusMark :status="run.status" />
        <span class="truncate">{{ run.task || shortId(run.runId) }}</span>
        <span class="row meta">
          <time :title="moment(run.startedAt)" class="fixed">{{ when(run.startedAt) }}</time>
          <span class="truncate">{{ t.run.stepCount(run.steps) }}</span>
          <span v-if="run.forkedFrom" class="row fixed fork"><Icon name="fork" :size="12" />{{ t.run.fork }}</span>
          <span v-if="session?.me.auth && run.userId !== session.me.userId" class="truncate">{{ run.userId }}</span>
          <span v-if="run.labels" class="truncate grow">{{ run.labels.join(" ") }}</span>
        </span>
      </a>
      <button v-if="list?.hasMore" type="button" class="button quiet" @click="more">{{ t.common.more }}</button>
      <p v-else-if="runs?.length === 0" class="aside meta">
        {{ search || status || listedLabel ? t.shell.noMatch : t.shell.noRuns }}
      </p>
    </div>
  </section>
</template>

<style scoped>
.filters {
  gap: 6px;
  padding-bottom: 8px;
}
select {
  color: var(--text-2);
  field-sizing: content;
}
.run {
  display: grid;
  grid-template-columns: auto 1fr;
  gap: 0 8px;
  margin-bottom: 1px;
  padding: 6px 8px;
  border-radius: var(--radius);
}
.run:hover {
  background: var(--hover);
}
.run[aria-current] {
  background: var(--active);
}
.run .meta {
  grid-column: 2;
  gap: 10px;
}
.narrowed {
  align-self: start;
  margin-bottom: 8px;
}
.fork {
  gap: 2px;
}
.aside {
  padding: 8px;
}
.button {
  width: 100%;
}
</style>
