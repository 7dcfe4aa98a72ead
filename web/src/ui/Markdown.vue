<script setup lang="ts">
import { onMounted, useTemplateRef, watch } from "vue";
import { renderMarkdown } from "../text/markdown.ts";

const { text } = defineProps<{ text: string }>();
const root = useTemplateRef("root");

function draw(): void {
  root.value?.replaceChildren(renderMarkdown(text));
}
onMounted(draw);
watch(() => text, draw);
</script>

<template>
  <div ref="root" class="markdown" />
</template>
