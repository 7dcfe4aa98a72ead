<script setup lang="ts">
import type { Part } from "../core.ts";
import { t } from "../i18n/index.ts";
import Remark from "../steps/Remark.vue";
import Excerpt from "../ui/Excerpt.vue";

defineProps<{ input: readonly Part[] }>();
</script>

<template>
  <div class="stack task">
    <template v-for="(part, index) in input" :key="index">
      <img v-if="part.type === 'image' && part.url.startsWith('data:image/')" :src="part.url" :alt="t.chat.image">
      <Remark v-else-if="part.type === 'image'" tone="plain" :title="t.chat.image" :text="part.url" />
      <Remark v-else-if="part.untrusted" tone="taint" :title="part.source ?? t.chat.attachment" :text="part.text" />
      <Excerpt v-else :text="part.text" :chars="1200" :lines="12" />
    </template>
  </div>
</template>

<style scoped>
.task {
  align-self: start;
  max-width: min(820px, 100%);
  padding: 7px 14px;
  border-radius: var(--radius-lg);
  background: var(--active);
  font-size: var(--lg);
}
img {
  align-self: start;
  max-width: 100%;
  max-height: 200px;
  border-radius: var(--radius);
}
</style>
