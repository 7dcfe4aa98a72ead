<script setup lang="ts">
import { useTemplateRef } from "vue";
import type { ResultsSource } from "../api/reports.ts";
import { t } from "../i18n/index.ts";
import IconButton from "../ui/IconButton.vue";

defineProps<{ label: string; names: readonly string[] }>();
const source = defineModel<ResultsSource>();
const chooser = useTemplateRef("chooser");

function choose({ target }: Event): void {
  const name = (target as HTMLSelectElement).value;
  source.value = name ? { name } : undefined;
}

async function open(): Promise<void> {
  const file = chooser.value?.files?.[0];
  if (file) source.value = { name: file.name, text: await file.text() };
  if (chooser.value) chooser.value.value = "";
}
</script>

<template>
  <div class="row picker">
    <span class="label fixed">{{ label }}</span>
    <select class="input grow" :aria-label="label" :value="source?.name ?? ''" @change="choose">
      <option value="">–</option>
      <option v-if="source?.text !== undefined" :value="source.name" disabled>{{ source.name }}</option>
      <option v-for="name in names" :key="name" :value="name">{{ name }}</option>
    </select>
    <IconButton icon="clip" :label="t.evals.openFile" @click="chooser?.click()" />
    <input ref="chooser" type="file" accept=".jsonl" hidden @change="open">
  </div>
</template>

<style scoped>
.picker {
  flex: 1 1 280px;
  min-width: 0;
}
select {
  width: 0;
}
</style>
