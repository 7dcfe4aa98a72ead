<script setup lang="ts">
import { computed } from "vue";
import type { UsageRow } from "../core.ts";
import { day } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import type { Measure } from "./measures.ts";

const { days, rows, measure } = defineProps<{ days: readonly string[]; rows: readonly UsageRow[]; measure: Measure }>();
const bars = computed(() =>
  days.map((date) => {
    const usage = rows.find((row) => row.day === date)?.usage;
    const title = `${day(date)}: ${usage ? measure.text(usage) : 0}`;
    return { date, title, amount: usage ? measure.of(usage) : 0, partial: usage && measure.isPartial(usage) };
  }),
);
const most = computed(() => Math.max(...bars.value.map(({ amount }) => amount)));
</script>

<template>
  <figure class="stack" data-tone="model">
    <p class="meta top">{{ measure.format(most) }}</p>
    <div class="bars">
      <div v-for="{ date, title, amount, partial } in bars" :key="date" role="img" :title="title" :aria-label="title">
        <span
          v-if="amount > 0 || partial"
          :class="{ partial }"
          :style="{ height: `${(100 * amount) / (most || 1)}%` }"
        />
      </div>
    </div>
    <figcaption class="row meta">
      <span>{{ day(days[0] ?? "") }}</span>
      <span v-if="bars.some(({ partial }) => partial)" class="row"><i class="partial" />{{ t.usage.partial }}</span>
      <span>{{ day(days.at(-1) ?? "") }}</span>
    </figcaption>
  </figure>
</template>

<style scoped>
figure {
  gap: 0;
}
.bars {
  display: flex;
  height: 160px;
  border-top: 1px dashed var(--line);
  border-bottom: 1px solid var(--line-strong);
}
.bars div {
  display: flex;
  flex: 1;
  align-items: end;
  justify-content: center;
}
.bars div:hover {
  background: var(--hover);
}
.bars span {
  width: 72%;
  min-height: 3px;
  border-radius: 2px 2px 0 0;
  background-color: var(--tone);
}
.partial {
  background-image: repeating-linear-gradient(45deg, transparent 0 3px, var(--canvas) 3px 5px);
}
i {
  flex: none;
  width: 10px;
  height: 10px;
  background-color: var(--tone);
}
figcaption {
  justify-content: space-between;
  padding-top: 6px;
}
</style>
