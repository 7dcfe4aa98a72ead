<script setup lang="ts">
import { computed, inject } from "vue";
import { isOperator } from "../api/session.ts";
import type { Finding } from "../api/shapes.ts";
import { FINDINGS_ZH } from "../i18n/findings-zh.ts";
import { t } from "../i18n/index.ts";
import { language } from "../preferences.ts";
import { links } from "../router.ts";
import { STEP_ACTIONS } from "../steps/step-actions.ts";
import Icon from "../ui/Icon.vue";

const { finding } = defineProps<{ runId: string; finding: Finding }>();
const TONES = { cause: "bad", warning: "wait", note: "plain" } as const;
const actions = inject(STEP_ACTIONS);
const words = computed(
  () => (language.value === "zh-CN" && FINDINGS_ZH[finding.code]?.(finding.facts)) || [finding.message, finding.fix],
);
/** Every second piece stood between backticks. */
const fixPieces = computed(() => words.value[1]?.split("`"));
</script>

<template>
  <li class="stack">
    <div class="row">
      <span class="tag" :data-tone="finding.code === 'waiting' ? 'wait' : TONES[finding.severity]">{{
        t.diagnosis.severities[finding.severity]
      }}</span>
      <a v-if="finding.step > 0" class="link" :href="links.step(runId, finding.step)"
        >{{ t.step.number(finding.step) }} · {{ t.diagnosis.phases[finding.phase] }}</a
      >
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
