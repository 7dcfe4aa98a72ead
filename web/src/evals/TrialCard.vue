<script setup lang="ts">
import type { Trial } from "../api/reports.ts";
import { cost, duration } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import { links } from "../router.ts";
import { shortId } from "../text/values.ts";
import Value from "../ui/Value.vue";

defineProps<{ trial: Trial }>();
</script>

<template>
  <div class="stack trial">
    <p class="row wrap meta">
      <span class="tag" :data-tone="trial.passed ? 'good' : trial.isOutage ? 'wait' : 'bad'">{{
        trial.passed ? t.evals.passed : trial.isOutage ? t.evals.outage : t.evals.failed
      }}</span>
      {{ duration(trial.ms) }}<template v-if="trial.usage"> · {{ cost(trial.usage) }}</template>
      <span v-for="(score, name) in trial.scores" :key="name">· {{ name }} {{ score }}</span>
      <a v-if="trial.runId" class="link" :href="links.run(trial.runId)">{{ shortId(trial.runId) }}</a>
    </p>
    <p v-for="(fault, index) in trial.faults" :key="index" class="toned" data-tone="bad">{{ fault }}</p>
    <p
      v-for="({ criterion, reason }, index) in trial.judgements?.filter(({ passed }) => passed)"
      :key="index"
      class="muted"
    >
      ✓ {{ criterion }} ({{ reason }})
    </p>
    <p v-for="(call, index) in trial.unrecorded?.slice(0, 5)" :key="index" class="meta">
      {{ t.evals.unrecorded }} {{ call }}
    </p>
    <Value v-if="trial.answer !== undefined" :value="trial.answer" />
  </div>
</template>

<style scoped>
.trial {
  gap: 4px;
}
</style>
