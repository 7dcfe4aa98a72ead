<script setup lang="ts">
import Excerpt from "../ui/Excerpt.vue";
import Recorded from "../ui/Recorded.vue";
import type { Tone } from "../ui/tone.ts";

defineProps<{ tone: Tone; title: string; text: string; recorded?: string }>();
</script>

<template>
  <div class="remark" :data-tone="tone">
    <b class="toned">{{ title }}</b><Excerpt v-if="text" :text="text" /><Recorded :text="recorded" />
  </div>
</template>

<style scoped>
.remark {
  display: flow-root;
  padding-left: 8px;
  border-left: 2px solid var(--edge);
  color: var(--text-2);
  font-size: var(--sm);
}
b {
  font-weight: 500;
  float: left;
  margin-right: 6px;
}
</style>
