<script setup lang="ts">
import { computed, ref, watch } from "vue";
import { api } from "../api/routes.ts";
import { useLoaded } from "../api/use-request.ts";
import { serverNow } from "../clock.ts";
import { NO_USAGE } from "../core.ts";
import { t } from "../i18n/index.ts";
import TopBar from "../shell/TopBar.vue";
import Blank from "../ui/Blank.vue";
import Unloaded from "../ui/Unloaded.vue";
import DayChart from "../usage/DayChart.vue";
import { measuresOf } from "../usage/measures.ts";
import UsageTable from "../usage/UsageTable.vue";

const MEMBERS = { user: "userId", label: "label", model: "model" } as const;
const period = ref(30);
const by = ref<keyof typeof MEMBERS>("user");
/** The row that the chart is narrowed to. */
const picked = ref<string>();
const measureAt = ref(0);
watch(by, () => {
  picked.value = undefined;
});

/** The reader's own days, as in "2026-03-01". */
function lastDays(count: number): string[] {
  const today = new Date(serverNow());
  return Array.from({ length: count }, (_, index) =>
    new Date(Date.UTC(today.getFullYear(), today.getMonth(), today.getDate() - count + 1 + index))
      .toISOString()
      .slice(0, 10),
  );
}

const {
  value: loaded,
  error,
  reload,
} = useLoaded(
  () => [period.value, by.value, picked.value],
  async () => {
    const [days, group, only] = [lastDays(period.value), by.value, picked.value];
    const [table, chart] = await Promise.all([
      api.usage({ by: group, from: days[0] }),
      api.usage({ by: "day", from: days[0], [MEMBERS[group]]: only }),
    ]);
    return { days, group, only, table, chart };
  },
);
const measures = computed(() => measuresOf(loaded.value?.table.total.usage ?? NO_USAGE));
const measure = computed(() => measures.value[measureAt.value] ?? measures.value[0]);
</script>

<template>
  <TopBar :title="t.usage.title" />
  <div class="scroll">
    <div class="column stack">
      <div class="row wrap">
        <select v-model="period" class="input" :aria-label="t.usage.period">
          <option v-for="days in [7, 30, 90]" :key="days" :value="days">{{ t.usage.lastDays(days) }}</option>
        </select>
        <select v-model="by" class="input" :aria-label="t.usage.groupBy">
          <option v-for="(name, value) in t.usage.groups" :key="value" :value="value">{{ t.usage.by(name) }}</option>
        </select>
        <select v-if="measures.length > 1" v-model="measureAt" class="input" :aria-label="t.usage.measure">
          <option v-for="({ name }, index) in measures" :key="name" :value="index">{{ name }}</option>
        </select>
      </div>
      <Unloaded v-if="!loaded || !measure || error" :error="error" @retry="reload" />
      <Blank v-else-if="loaded.table.rows.length === 0" icon="chart" :title="t.usage.empty" />
      <template v-else>
        <section class="box stack chart">
          <h2>{{ t.usage.daily(measure.name) }}<span v-if="loaded.only" class="muted"> · {{ loaded.only }}</span></h2>
          <DayChart :days="loaded.days" :rows="loaded.chart.rows" :measure="measure" />
        </section>
        <div class="box">
          <UsageTable
            v-model="picked"
            :report="loaded.table"
            :heading="t.usage.groups[loaded.group]"
            :member="MEMBERS[loaded.group]"
            :measure="measure"
          />
        </div>
        <p v-if="loaded.table.total.usage.unpricedTokens" class="meta">{{ t.usage.atLeast }}</p>
        <p v-if="loaded.group === 'label'" class="meta">{{ t.usage.overlap }}</p>
      </template>
    </div>
  </div>
</template>

<style scoped>
.column {
  --measure: 960px;
  gap: 12px;
  padding-block: 20px;
}
.chart {
  padding: 12px 14px;
}
</style>
