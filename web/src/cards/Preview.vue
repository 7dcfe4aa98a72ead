<script setup lang="ts">
import { computed } from "vue";
import { revealed } from "../text/values.ts";
import type { Tone } from "../ui/tone.ts";

const { text } = defineProps<{ text: string }>();
const DIFF_TONES: Readonly<Record<string, Tone>> = { "+": "good", "-": "bad", "@": "plain" };

const lines = computed(() => {
  const all = revealed(text).trimEnd().split("\n");
  const firstHunk = all.findIndex((line) => /^@@ -\d/.test(line));
  return all.map((line, index) => ({
    line,
    tone: firstHunk >= 0 && index >= firstHunk ? DIFF_TONES[line.charAt(0)] : undefined,
  }));
});
</script>

<template>
  <div class="well mono preview">
    <div v-for="({ line, tone }, index) in lines" :key="index" class="verbatim" :data-tone="tone">
      {{ line || " " }}
    </div>
  </div>
</template>

<style scoped>
.preview {
  max-height: 320px;
  padding-inline: 0;
  overflow-y: auto;
}
.verbatim {
  padding-inline: 12px;
}
[data-tone] {
  background: var(--wash);
  color: var(--tone);
}
</style>
