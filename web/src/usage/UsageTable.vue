<script setup lang="ts">
import { computed, ref } from "vue";
import type { UsageReport } from "../core.ts";
import { cacheHits, cost, count, tokens } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import type { Measure } from "./measures.ts";

const { report, member, measure } = defineProps<{
  report: UsageReport;
  heading: string;
  member: "userId" | "label" | "model";
  measure: Measure;
}>();
const picked = defineModel<string>();
const ROWS_A_PAGE = 50;
const shown = ref(ROWS_A_PAGE);
const rows = computed(() => report.rows.toSorted((left, right) => measure.of(right.usage) - measure.of(left.usage)));
const lines = computed(() => [
  ...rows.value.slice(0, shown.value).map((row) => ({ ...row, name: row[member], otherwise: t.value.usage.none })),
  { ...report.total, name: undefined, otherwise: t.value.usage.total },
]);
</script>

<template>
  <table class="tally">
    <thead class="label">
      <tr>
        <th>{{ heading }}</th>
        <th>{{ t.shell.runs }}</th>
        <th class="wide">{{ t.run.tokens }}</th>
        <th class="wide">{{ t.run.cache }}</th>
        <th>{{ t.run.cost }}</th>
      </tr>
    </thead>
    <tbody>
      <tr v-for="({ name, otherwise, runs, usage }, index) in lines" :key="index">
        <th scope="row">
          <button
            v-if="name"
            type="button"
            :aria-pressed="name === picked"
            @click="picked = name === picked ? undefined : name"
          >
            {{ name }}
          </button>
          <template v-else>{{ otherwise }}</template>
        </th>
        <td>{{ count(runs) }}</td>
        <td class="wide">{{ tokens(usage) }}</td>
        <td class="wide">{{ cacheHits(usage) }}</td>
        <td :title="usage.unpricedTokens ? t.usage.partial : undefined">{{ cost(usage) }}</td>
      </tr>
    </tbody>
  </table>
  <button v-if="rows.length > shown" type="button" class="button quiet" @click="shown += ROWS_A_PAGE">
    {{ t.common.more }}
  </button>
</template>

<style scoped>
thead th:not(:first-child) {
  white-space: nowrap;
}
thead,
tbody tr:last-child {
  background: var(--sunken);
  font-weight: 500;
}
th button {
  color: var(--model);
}
tbody tr:has([aria-pressed="true"]) {
  background: var(--active);
}
</style>
