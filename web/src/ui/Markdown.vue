<script setup lang="ts">
import { onMounted, useTemplateRef, watch } from "vue";
import { renderMarkdown } from "../text/markdown.ts";
import { typesetter } from "../text/math.ts";

const { text, streaming } = defineProps<{ text: string; streaming?: boolean }>();
/** Each draw reads the whole text, so a growing one rests this many times as long as its last draw took. */
const REST = 20;
const LONGEST_REST_MS = 400;
let resting: ReturnType<typeof setTimeout> | undefined;
let restMs = 0;
const root = useTemplateRef("root");

/** Blocks that are as they were stay, so that text can be selected while more streams in. */
function draw(): void {
  clearTimeout(resting);
  resting = undefined;
  const began = performance.now();
  const fresh = [...renderMarkdown(text).childNodes];
  const old = [...(root.value?.childNodes ?? [])];
  let kept = 0;
  while (old[kept]?.isEqualNode(fresh[kept] ?? null)) kept++;
  for (const node of old.slice(kept)) node.remove();
  for (const node of fresh.slice(kept)) root.value?.append(node);
  restMs = Math.min(LONGEST_REST_MS, REST * (performance.now() - began));
}
onMounted(draw);
watch(
  () => [text, streaming, typesetter.value],
  () => {
    if (streaming) resting ??= setTimeout(draw, restMs);
    else draw();
  },
);
</script>

<template>
  <div ref="root" class="markdown" />
</template>
