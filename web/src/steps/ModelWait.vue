<script setup lang="ts">
import { computed } from "vue";
import { api } from "../api/routes.ts";
import { useAction } from "../api/use-request.ts";
import { useNow } from "../clock.ts";
import { roughly } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import type { Chapter, Draft } from "../run/trace.ts";
import Icon from "../ui/Icon.vue";
import Problem from "../ui/Problem.vue";

/** What a step waits for while it has no reply, and for how long. */
const { runId, chapter, draft } = defineProps<{ runId: string; chapter: Chapter; draft: Draft }>();
/** A model that has been silent for less is not worth a remark. */
const PATIENCE_MS = 10_000;
const now = useNow();
const latest = computed(() => chapter.entries.findLast(({ event }) => event.type !== "warning.raised")?.event);
const model = computed(() => (latest.value && "model" in latest.value && latest.value.model) || "");
const silentMs = computed(() => now.value - (draft.heardAt ?? latest.value?.at ?? now.value));
const backOffMs = computed(() => (latest.value?.type === "model.failed" ? latest.value.retryInMs : undefined));
const stuck = computed(() => model.value && Math.max(silentMs.value, backOffMs.value ?? 0) >= PATIENCE_MS);
const { busy, error, attempt } = useAction();

const activity = computed(() => {
  const words = t.value.step;
  if (backOffMs.value) return words.backingOff(model.value, roughly(backOffMs.value - silentMs.value));
  if (draft.read !== undefined && draft.read < 1) return words.reading(Math.floor(draft.read * 100));
  if (silentMs.value >= PATIENCE_MS && model.value) return words.silent(model.value, roughly(silentMs.value));
  return draft.text || draft.reasoning ? words.replying : words.thinking;
});
</script>

<template>
  <p class="row muted"><Icon name="running" class="toned" data-tone="model" />{{ activity }}</p>
  <div v-if="stuck">
    <button type="button" class="button" :disabled="busy" @click="attempt(() => api.retry(runId))">
      {{ t.step.retryNow }}
    </button>
    <Problem :error="error" />
  </div>
</template>
