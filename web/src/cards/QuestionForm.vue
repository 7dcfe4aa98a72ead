<script setup lang="ts">
import type { Decision } from "../core.ts";
import { t } from "../i18n/index.ts";

defineProps<{ question: string }>();
const text = defineModel<string>("text", { default: "" });
const emit = defineEmits<{ decide: [Decision] }>();
</script>

<template>
  <p class="verbatim">{{ question }}</p>
  <form class="row" @submit.prevent="emit('decide', { type: 'answer', text })">
    <input v-model="text" class="input grow" :placeholder="t.cards.yourAnswer" :aria-label="t.cards.yourAnswer">
    <button type="submit" class="button primary" :disabled="!text.trim()">{{ t.cards.answer }}</button>
    <button type="button" class="button" @click="emit('decide', { type: 'deny' })">{{ t.cards.decline }}</button>
  </form>
</template>

<style scoped>
p {
  font-size: var(--lg);
}
</style>
