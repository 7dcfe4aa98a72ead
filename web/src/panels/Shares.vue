<script setup lang="ts">
import { computed } from "vue";
import { percent } from "../i18n/format.ts";
import type { Tone } from "../ui/tone.ts";

const { parts } = defineProps<{
  title: string;
  parts: readonly { name: string; amount: number; tone: Tone }[];
  format: (amount: number) => string;
}>();
const total = computed(() => parts.reduce((sum, { amount }) => sum + amount, 0));
</script>

<template>
  <section v-if="total > 0" class="box">
    <h2 class="label">{{ title }}</h2>
    <div
      v-for="{ name, amount, tone } in parts.filter((part) => part.amount > 0)"
      :key="name"
      class="share"
      :data-tone="tone"
    >
      <span class="truncate">{{ name }}</span>
      <span class="track"><span :style="{ width: percent(amount, total) }" /></span>
      <span class="meta">{{ format(amount) }}</span>
      <span class="meta">{{ percent(amount, total) }}</span>
    </div>
  </section>
</template>

<style scoped>
.box {
  padding: 12px 16px;
}
h2 {
  margin-bottom: 6px;
}
.share {
  display: grid;
  grid-template-columns: 1.1fr 1fr 72px 36px;
  align-items: center;
  gap: 8px;
  padding-block: 3px;
}
.meta {
  text-align: right;
}
.track {
  border-radius: 3px;
  background: var(--hover);
}
.track span {
  display: block;
  min-width: 2px;
  height: 6px;
  border-radius: 3px;
  background: var(--tone);
}
</style>
