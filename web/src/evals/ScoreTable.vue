<script setup lang="ts">
import { computed } from "vue";
import type { Estimate, EvalReport } from "../api/reports.ts";
import { cost } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";

const { report } = defineProps<{ report: EvalReport }>();
const rows = computed(() => {
  const { summary, comparison } = report;
  const tagged = summary.tags.map((score) => ({
    ...score,
    change: comparison?.tags.find(({ tag }) => tag === score.tag),
  }));
  return [...tagged, { ...summary.all, tag: t.value.evals.all, change: comparison?.all }];
});

/** Never rounds up to 100% or down to 0%. */
const rate = (share: number): string =>
  `${share % 1 === 0 ? share * 100 : Math.min(99, Math.max(1, Math.round(share * 100)))}%`;
const points = (share: number): string => `${share > 0 ? "+" : ""}${Math.round(share * 100)}`;
const range = ({ low, high }: Estimate, format: typeof rate): string => `${format(low)} … ${format(high)}`;
</script>

<template>
  <table class="tally">
    <thead class="label">
      <tr>
        <th>{{ t.evals.tag }}</th>
        <th>{{ t.evals.passed }}</th>
        <th>{{ t.evals.rate }}</th>
        <th v-if="report.comparison">{{ t.evals.change }}</th>
        <th class="wide">{{ t.run.cost }}</th>
      </tr>
    </thead>
    <tbody>
      <tr v-for="(row, index) in rows" :key="index">
        <th scope="row">{{ row.tag }}</th>
        <td>{{ row.passed }}/{{ row.trials }}</td>
        <td>
          {{ rate(row.rate.value) }}
          <div class="meta">{{ range(row.rate, rate) }}</div>
        </td>
        <td v-if="row.change">
          {{ points(row.change.difference.value) }}
          <div class="meta">{{ range(row.change.difference, points) }}</div>
        </td>
        <td v-else-if="report.comparison">–</td>
        <td class="wide">{{ cost(row.usage) }}</td>
      </tr>
    </tbody>
  </table>
</template>
