<script setup lang="ts">
import { computed } from "vue";
import Preview from "../cards/Preview.vue";
import { t } from "../i18n/index.ts";
import type { Trace } from "../run/trace.ts";
import { changesBetween } from "./changes.ts";

const { left, right } = defineProps<{ left: Trace; right: Trace }>();
const changes = computed(() => changesBetween(left, right));
</script>

<template>
  <section class="stack changes" :aria-label="t.compare.changed">
    <h2>{{ t.compare.changed }}</h2>
    <div v-for="{ what, callId, diff } in changes" :key="`${what} ${callId}`" class="field">
      <span class="label">{{ t.compare.changes[what] }} {{ callId }}</span>
      <Preview :text="diff" diff />
    </div>
    <p v-if="changes.length === 0" class="muted">{{ t.compare.unchanged }}</p>
  </section>
</template>

<style scoped>
.changes {
  padding: 14px 16px;
}
</style>
