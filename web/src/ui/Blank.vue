<script setup lang="ts">
import Icon from "./Icon.vue";
import type { IconName } from "./icons.ts";

defineProps<{ icon: IconName; title: string; lead?: string }>();
</script>

<template>
  <div class="blank">
    <span class="mark"><Icon :name="icon" :size="18" /></span>
    <h2>{{ title }}</h2>
    <p v-if="lead" class="muted">{{ lead }}</p>
    <div class="row"><slot /></div>
  </div>
</template>

<style scoped>
.blank {
  display: grid;
  justify-items: center;
  gap: 4px;
  max-width: 420px;
  margin: auto;
  padding: 72px 16px;
  text-align: center;
}
.mark {
  display: grid;
  place-items: center;
  width: 40px;
  height: 40px;
  margin-bottom: 10px;
  border: 1px solid var(--line);
  border-radius: var(--radius-lg);
  background: var(--sunken);
  color: var(--text-3);
}
h2 {
  font-size: var(--lg);
}
.row {
  margin-top: 12px;
}
</style>
