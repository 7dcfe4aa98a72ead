<script setup lang="ts">
import { ref, shallowRef } from "vue";
import { type Opinion, reports } from "../api/reports.ts";
import { session } from "../api/session.ts";
import { useAction } from "../api/use-request.ts";
import { cost, tokens } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import { language } from "../preferences.ts";
import { links } from "../router.ts";
import Icon from "../ui/Icon.vue";
import Problem from "../ui/Problem.vue";

const { runId } = defineProps<{ runId: string }>();
const model = ref(session.value?.agent.models[0] ?? "");
const opinion = shallowRef<Opinion>();
const { busy, error, attempt } = useAction();

function ask(): Promise<void> {
  return attempt(async () => {
    opinion.value = await reports.opinion(runId, model.value.trim(), language.value === "en" ? "English" : "Chinese");
  });
}
</script>

<template>
  <section class="box stack">
    <form class="row wrap" @submit.prevent="ask">
      <input v-model="model" class="input grow" required :aria-label="t.findings.opinionModel">
      <button type="submit" class="button" :disabled="busy">
        <Icon :name="busy ? 'running' : 'question'" />{{ t.findings.ask }}
      </button>
    </form>
    <Problem :error="error" />
    <template v-if="opinion">
      <p class="row wrap meta">
        <span class="tag" data-tone="model">{{ t.findings.opinion }}</span>{{ opinion.model }} ·
        {{ tokens(opinion.usage) }} · {{ cost(opinion.usage) }}
      </p>
      <p>{{ opinion.summary }}</p>
      <div v-for="({ step, message, fix }, index) in opinion.points" :key="index">
        <p><a class="link" :href="links.step(runId, step)">{{ t.step.number(step) }}</a> {{ message }}</p>
        <p class="muted">{{ fix }}</p>
      </div>
    </template>
    <p v-else class="meta">{{ t.findings.sendsRun }}</p>
  </section>
</template>

<style scoped>
section {
  padding: 14px 16px;
}
input {
  flex-basis: 160px;
  width: auto;
}
</style>
