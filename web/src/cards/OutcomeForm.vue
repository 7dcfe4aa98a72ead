<script setup lang="ts">
import { computed } from "vue";
import type { Decision, Pending } from "../core.ts";
import { t, worded } from "../i18n/index.ts";
import Remark from "../steps/Remark.vue";
import { valueOfText, withMasks } from "../text/values.ts";
import Value from "../ui/Value.vue";

/** For a call that cannot go on by itself: nobody knows whether it took effect, or its code has changed under it. */
const { pending } = defineProps<{ pending: Pending & { type: "unknown_outcome" | "code_changed" } }>();
const text = defineModel<string>("text", { default: "" });
const emit = defineEmits<{ decide: [Decision] }>();
const lead = computed(() => {
  if (pending.type === "code_changed") return t.value.cards.diverged;
  return pending.code ? t.value.cards.doubts[pending.code] : pending.why;
});
const detail = computed(() => (pending.type === "code_changed" || pending.code === "error") && pending.why);
const difference = computed(() => {
  if (pending.type !== "code_changed" || !pending.facts) return undefined;
  const { change, ...facts } = pending.facts;
  const { text, recorded } = worded("divergences", { code: change, message: pending.why, facts });
  return recorded === undefined ? undefined : text;
});
const choices = computed(() => t.value.cards.outcomes[pending.type]);
</script>

<template>
  <p v-if="lead">{{ lead }}</p>
  <p v-if="difference">{{ difference }}</p>
  <Remark v-if="detail" tone="plain" :title="t.common.recorded" :text="detail" />
  <div class="well"><Value :value="withMasks(pending.input, pending.masked)" whole /></div>
  <div class="row wrap">
    <input
      v-model="text"
      class="input"
      :placeholder="`${t.cards.result} (${t.common.optional})`"
      :aria-label="t.cards.result"
    >
    <button
      type="button"
      class="button"
      @click="emit('decide', { type: 'happened', result: text ? valueOfText(text) : undefined })"
    >
      {{ choices.happened }}
    </button>
    <button type="button" class="button" @click="emit('decide', { type: 'retry' })">{{ choices.retry }}</button>
    <button type="button" class="button" @click="emit('decide', { type: 'deny' })">{{ choices.deny }}</button>
  </div>
</template>

<style scoped>
.input {
  flex: 1 1 240px;
}
</style>
