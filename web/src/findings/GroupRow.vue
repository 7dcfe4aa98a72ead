<script setup lang="ts">
import { computed } from "vue";
import type { FindingGroup, Survey } from "../api/reports.ts";
import { cost, count, moment, percent, tokens } from "../i18n/format.ts";
import { named, t } from "../i18n/index.ts";
import { links } from "../router.ts";
import { TONES, wordsOf } from "./words.ts";

const { group, survey } = defineProps<{ group: FindingGroup; survey: Survey }>();
/** The share of each period's runs, so that a busy hour does not look like a bad one. */
const bars = computed(() => {
  const shares = survey.periods.map(({ runs }, at) => (group.byPeriod[at] ?? 0) / (runs || 1));
  return survey.periods.map(({ from, runs }, at) => ({
    height: percent(shares[at] ?? 0, Math.max(...shares)),
    title: `${moment(from)}: ${group.byPeriod[at]} / ${runs}`,
  }));
});
const spent = computed(() => ((group.usage.costUsd ?? group.usage.costIn) ? cost(group.usage) : tokens(group.usage)));
</script>

<template>
  <details>
    <summary class="row wrap">
      <span class="tag" :data-tone="TONES[group.severity]">{{ t.diagnosis.severities[group.severity] }}</span>
      <span class="grow name"
        >{{ named(t.findings.codes, group.code) }} <span class="mono muted">{{ group.subject }}</span></span
      >
      <span class="row figures">
        <span v-if="group.trend !== 'steady'" class="tag" :data-tone="group.trend === 'rising' ? 'bad' : 'good'">{{
          t.findings.trends[group.trend]
        }}</span>
        <span class="bars" role="img" :aria-label="t.findings.trends[group.trend]">
          <i v-for="({ height, title }, index) in bars" :key="index" :style="{ height }" :title="title" />
        </span>
        <span class="figure">{{ count(group.runs) }} · {{ percent(group.runs, survey.runs) }}</span>
        <span class="figure muted" :title="t.findings.spent">{{ spent }}</span>
      </span>
    </summary>
    <ul class="stack">
      <li v-for="{ runId, task, finding } in group.examples" :key="runId">
        <a class="link truncate" :href="links.run(runId, 'diagnosis')">{{ task || runId }}</a>
        <p class="muted">{{ wordsOf(finding)[0] }}</p>
      </li>
    </ul>
  </details>
</template>

<style scoped>
details + details {
  border-top: 1px solid var(--line);
}
summary {
  padding: 10px 14px;
  cursor: pointer;
}
summary:hover {
  background: var(--hover);
}
.name {
  min-width: 200px;
}
.figures {
  margin-left: auto;
}
.figure {
  min-width: 84px;
  font-variant-numeric: tabular-nums;
  text-align: right;
  white-space: nowrap;
}
.bars {
  display: flex;
  align-items: end;
  gap: 1px;
  height: 18px;
}
i {
  width: 4px;
  min-height: 1px;
  background: var(--text-3);
}
a {
  display: block;
}
ul {
  padding: 2px 14px 14px;
}
</style>
