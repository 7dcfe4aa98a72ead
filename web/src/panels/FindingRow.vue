<script setup lang="ts">
import { computed, inject } from "vue";
import { isOperator } from "../api/session.ts";
import type { Finding } from "../api/shapes.ts";
import { TONES, wordsOf } from "../findings/words.ts";
import { t } from "../i18n/index.ts";
import { links } from "../router.ts";
import { STEP_ACTIONS } from "../steps/step-actions.ts";
import Icon from "../ui/Icon.vue";

const { finding } = defineProps<{ runId: string; finding: Finding }>();
const actions = inject(STEP_ACTIONS);
const words = computed(() => wordsOf(finding));
const subagent = computed(() => finding.path?.findLast(({ runId }) => runId)?.runId);
/** Every second piece stood between backticks. */
const fixPieces = computed(() => words.value[1]?.split("`"));
</script>

<template>
  <li class="stack">
    <div class="row wrap">
      <span class="tag" :data-tone="finding.code === 'waiting' ? 'wait' : TONES[finding.severity]">{{
        t.diagnosis.severities[finding.severity]
      }}</span>
      <a v-if="finding.step > 0" class="link" :href="links.step(runId, finding.step)"
        >{{ t.step.number(finding.step) }} · {{ t.diagnosis.phases[finding.phase] }}</a
      >
      <a v-if="subagent" class="link" :href="links.run(subagent, 'diagnosis')">{{ t.findings.openSubagent }}</a>
      <button
        v-if="isOperator && finding.step > 0"
        type="button"
        class="button quiet"
        @click="actions?.fork(finding.step)"
      >
        <Icon name="fork" />{{ t.diagnosis.forkHere }}
      </button>
    </div>
    <p class="message">{{ words[0] }}</p>
    <details v-if="finding.facts.stack">
      <summary class="meta">{{ t.findings.stack }}</summary>
      <div class="mono verbatim well">{{ finding.facts.stack }}</div>
    </details>
    <p v-if="words[1]" class="fix">
      <span class="label">{{ t.diagnosis.fix }}</span>
      <component :is="index % 2 ? 'code' : 'span'" v-for="(piece, index) in fixPieces" :key="index">{{
        piece
      }}</component>
    </p>
  </li>
</template>

<style scoped>
li {
  gap: 4px;
  padding: 14px 16px;
}
li + li {
  border-top: 1px solid var(--line);
}
p {
  max-width: 860px;
}
.button {
  margin: -6px -8px -6px auto;
}
.message {
  margin-top: 2px;
  font-size: var(--lg);
}
.fix {
  color: var(--text-2);
}
.label {
  margin-right: 8px;
}
code {
  padding: 1px 4px;
  border-radius: 4px;
  background: var(--active);
}
</style>
