<script setup lang="ts">
import { computed, watch } from "vue";
import { reports } from "../api/reports.ts";
import { useLoaded } from "../api/use-request.ts";
import CaseList from "../evals/CaseList.vue";
import { baseline, results } from "../evals/chosen.ts";
import ResultsPicker from "../evals/ResultsPicker.vue";
import ScoreTable from "../evals/ScoreTable.vue";
import { named, t } from "../i18n/index.ts";
import TopBar from "../shell/TopBar.vue";
import Blank from "../ui/Blank.vue";
import Unloaded from "../ui/Unloaded.vue";

const list = useLoaded(() => undefined, reports.evals);
const names = computed(() => list.value.value?.results.map(({ name }) => name));
watch(names, (listed) => {
  if (listed?.[0]) results.value ??= { name: listed[0] };
});
const {
  value: report,
  error,
  reload,
} = useLoaded(
  () => [results.value, baseline.value],
  async () => results.value && reports.evalReport(results.value, baseline.value),
);
const verdict = computed(() => {
  const { low = 0, high = 0 } = report.value?.comparison?.all.difference ?? {};
  return low > 0 ? "better" : high < 0 ? "worse" : "same";
});
/** Most parts of a setup are hashes, so only a model's name is worth showing. */
const changed = computed(() => {
  const [was = {}, is = {}] = [report.value?.before?.setup, report.value?.setup];
  const parts = Object.keys({ ...was, ...is }).filter((part) => JSON.stringify(was[part]) !== JSON.stringify(is[part]));
  return parts.map((part) => (part === "model" ? `${was.model} → ${is.model}` : named(t.value.evals.setup, part)));
});
</script>

<template>
  <TopBar :title="t.evals.title" />
  <div class="scroll">
    <div class="column stack sheet">
      <div class="row wrap">
        <ResultsPicker v-model="results" :label="t.evals.results" :names="names ?? []" />
        <ResultsPicker v-model="baseline" :label="t.evals.compareWith" :names="names ?? []" />
      </div>
      <Unloaded v-if="!names" :error="list.error.value" @retry="list.reload" />
      <Blank v-else-if="!results" icon="check" :title="t.evals.empty" :lead="t.evals.emptyLead" />
      <Unloaded v-else-if="!report || error" :error="error" @retry="reload" />
      <template v-else>
        <template v-if="report.comparison">
          <h2>{{ t.evals.verdicts[verdict] }}</h2>
          <p class="muted">{{ t.evals.changed(changed) }} {{ t.evals.unpaired(report.comparison.unpaired.length) }}</p>
        </template>
        <h2 v-else>{{ report.setup.agent }} · {{ report.setup.model }}</h2>
        <div class="box"><ScoreTable :report="report" /></div>
        <CaseList :report="report" />
      </template>
    </div>
  </div>
</template>
