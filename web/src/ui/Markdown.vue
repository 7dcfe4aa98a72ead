<script setup lang="ts">
import { onMounted, useTemplateRef, watch } from "vue";
import { renderMarkdown } from "../text/markdown.ts";

const { text } = defineProps<{ text: string }>();
const root = useTemplateRef("root");

/** Blocks that are as they were stay, so that text can be selected while more streams in. */
function draw(): void {
  const fresh = [...renderMarkdown(text).childNodes];
  const old = [...(root.value?.childNodes ?? [])];
  let kept = 0;
  while (old[kept]?.isEqualNode(fresh[kept] ?? null)) kept++;
  for (const node of old.slice(kept)) node.remove();
  for (const node of fresh.slice(kept)) root.value?.append(node);
}
onMounted(draw);
watch(() => text, draw);
</script>

<template>
  <div ref="root" class="markdown" />
</template>
