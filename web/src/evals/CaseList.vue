<script setup lang="ts">
import { computed, reactive, ref } from "vue";
import type { EvalReport, Trial } from "../api/reports.ts";
import { t } from "../i18n/index.ts";
import TrialCard from "./TrialCard.vue";

const { report } = defineProps<{ report: EvalReport }>();
const CASES_A_PAGE = 100;
const ORDER = ["worse", "better", "failed", "passed"] as const;
const TONES = { worse: "bad", better: "good", failed: "bad", passed: "plain" } as const;
const shown = ref(CASES_A_PAGE);
const opened = reactive(new Set<string>());

function byCase(trials: readonly Trial[] = []): Map<string, Trial[]> {
  const cases = new Map<string, Trial[]>();
  for (const trial of trials) if (!cases.get(trial.case)?.push(trial)) cases.set(trial.case, [trial]);
  return cases;
}

/** Those that changed come first, then those that fail. */
const cases = computed(() => {
  const earlier = byCase(report.before?.trials);
  const [worse, better] = [new Set(report.comparison?.all.worse), new Set(report.comparison?.all.better)];
  const all = Array.from(byCase(report.trials), ([id, trials]) => {
    const own = trials.every(({ passed }) => passed) ? "passed" : "failed";
    return {
      id,
      trials,
      before: earlier.get(id),
      state: worse.has(id) ? "worse" : better.has(id) ? "better" : own,
    } as const;
  });
  return all.sort((left, right) => ORDER.indexOf(left.state) - ORDER.indexOf(right.state));
});

const tally = (trials: readonly Trial[]): string => `${trials.filter(({ passed }) => passed).length}/${trials.length}`;
</script>

<template>
  <div class="box">
    <details v-for="{ id, trials, before, state } in cases.slice(0, shown)" :key="id" @toggle="opened.add(id)">
      <summary class="row">
        <span class="tag fixed" :data-tone="TONES[state]">{{ t.evals[state] }}</span>
        <span class="grow truncate">{{ id }}</span>
        <span class="meta fixed"><template v-if="before">{{ tally(before) }} → </template>{{ tally(trials) }}</span>
      </summary>
      <div v-if="opened.has(id)" class="sides">
        <section v-for="(side, at) in before ? [before, trials] : [trials]" :key="at" class="stack">
          <h3 v-if="before" class="label">{{ at === 0 ? t.evals.before : t.evals.after }}</h3>
          <TrialCard v-for="trial in side" :key="trial.repeat" :trial="trial" />
        </section>
      </div>
    </details>
    <button v-if="cases.length > shown" type="button" class="button quiet" @click="shown += CASES_A_PAGE">
      {{ t.common.more }}
    </button>
  </div>
</template>

<style scoped>
details + details {
  border-top: 1px solid var(--line);
}
summary {
  padding: 9px 14px;
  cursor: pointer;
}
summary:hover {
  background: var(--hover);
}
.sides {
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(min(280px, 100%), 1fr));
  gap: 14px;
  padding: 2px 14px 14px;
}
</style>
