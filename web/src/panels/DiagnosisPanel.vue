<script setup lang="ts">
import { computed, onUnmounted, ref } from "vue";
import { api } from "../api/routes.ts";
import { useLoaded } from "../api/use-request.ts";
import type { RunSummary } from "../core.ts";
import CaseButton from "../evals/CaseButton.vue";
import OpinionBox from "../findings/OpinionBox.vue";
import { count, duration } from "../i18n/format.ts";
import { named, t } from "../i18n/index.ts";
import { language } from "../preferences.ts";
import Icon from "../ui/Icon.vue";
import Unloaded from "../ui/Unloaded.vue";
import FindingRow from "./FindingRow.vue";
import Shares from "./Shares.vue";

const { summary, seq } = defineProps<{ summary: RunSummary; seq: number }>();
/** A diagnosis reads the whole run, so a run that goes on is read again only this often. */
const FOLLOW_MS = 1000;
const readTo = ref(seq);
const following = setInterval(() => {
  readTo.value = seq;
}, FOLLOW_MS);
onUnmounted(() => clearInterval(following));
const TIMES = [
  ["modelMs", "model"],
  ["toolsMs", "tool"],
  ["retriesMs", "bad"],
  ["waitingMs", "wait"],
  ["otherMs", "plain"],
] as const;
const {
  value: diagnosis,
  error,
  reload,
} = useLoaded(
  () => `${summary.status} ${readTo.value}`,
  () => api.diagnosis(summary.runId),
);
const times = computed(() =>
  TIMES.map(([key, tone]) => ({ name: t.value.diagnosis.times[key], amount: diagnosis.value?.time[key] ?? 0, tone })),
);
const inputs = computed(() =>
  (diagnosis.value?.tokens.input ?? []).map(({ part, tool, tokens }) => ({
    name: [named(t.value.diagnosis.parts, part), ...(tool ? [tool] : [])].join(" · "),
    amount: tokens,
    tone: tool ? ("tool" as const) : ("model" as const),
  })),
);
</script>

<template>
  <div class="scroll">
    <div v-if="diagnosis" class="column stack sheet">
      <h2 v-if="language === 'en' && diagnosis.findings.length > 0">{{ diagnosis.summary }}</h2>
      <ul v-if="diagnosis.findings.length > 0" class="box">
        <FindingRow
          v-for="(finding, index) in diagnosis.findings"
          :key="index"
          :run-id="summary.runId"
          :finding="finding"
        />
      </ul>
      <p v-else class="box row clean">
        <Icon name="completed" class="toned" data-tone="good" />{{ t.diagnosis.clean }}
      </p>
      <div class="meta">
        <p>{{ t.findings.checked(diagnosis.checked.map((check) => named(t.findings.checks, check))) }}</p>
        <p>{{ t.findings.unchecked(diagnosis.unchecked.map((check) => named(t.findings.checks, check))) }}</p>
      </div>
      <div class="row wrap"><CaseButton :run-id="summary.runId" /></div>
      <OpinionBox :key="summary.runId" :run-id="summary.runId" />
      <div class="spending">
        <Shares :title="t.diagnosis.time" :parts="times" :format="duration" />
        <Shares :title="`${t.diagnosis.tokens} (${t.diagnosis.estimated})`" :parts="inputs" :format="count" />
      </div>
    </div>
    <Unloaded v-else :error="error" @retry="reload" />
  </div>
</template>

<style scoped>
h2 {
  font-size: var(--lg);
  font-weight: 500;
}
.clean {
  padding: 14px 16px;
}
.spending {
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(min(360px, 100%), 1fr));
  gap: 14px;
}
</style>
