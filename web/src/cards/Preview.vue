<script setup lang="ts">
import { computed } from "vue";
import { revealed } from "../text/values.ts";
import type { Tone } from "../ui/tone.ts";

/** `diff`: it is a diff from its first line, and not only from a hunk's header on. */
const { text, diff } = defineProps<{ text: string; diff?: boolean }>();
const DIFF_TONES: Readonly<Record<string, Tone>> = { "+": "good", "-": "bad", "@": "plain" };

/** Lines of one colour are one block, so a long preview is a few elements. */
const blocks = computed(() => {
  const grouped: { lines: string[]; tone?: Tone }[] = [];
  let inDiff = diff;
  for (const line of revealed(text).trimEnd().split("\n")) {
    inDiff ||= /^@@ -\d/.test(line);
    const tone = inDiff ? DIFF_TONES[line.charAt(0)] : undefined;
    const last = grouped.at(-1);
    if (last && last.tone === tone) last.lines.push(line);
    else grouped.push({ lines: [line], tone });
  }
  return grouped.map(({ lines, tone }) => ({ text: `${lines.join("\n")}\n`, tone }));
});
</script>

<template>
  <div class="well mono preview">
    <div v-for="(block, index) in blocks" :key="index" class="verbatim" :data-tone="block.tone">{{ block.text }}</div>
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
