<script setup lang="ts">
import { t } from "../i18n/index.ts";
import { revealed } from "../text/values.ts";
import Icon from "../ui/Icon.vue";
import IconButton from "../ui/IconButton.vue";
import { nameOf, type SentPart } from "./files.ts";

defineProps<{ files: readonly SentPart[] }>();
defineEmits<{ remove: [SentPart] }>();
</script>

<template>
  <ul class="row wrap">
    <li v-for="(file, index) in files" :key="index" class="row well">
      <img v-if="file.type === 'image'" :src="file.url" alt="">
      <Icon v-else name="clip" class="muted" />
      <span class="truncate">{{ revealed(nameOf(file)) }}</span>
      <IconButton icon="close" :label="t.chat.remove(nameOf(file))" @click="$emit('remove', file)" />
    </li>
  </ul>
</template>

<style scoped>
li {
  gap: 6px;
  max-width: 240px;
  padding: 0 0 0 8px;
}
img {
  width: 20px;
  height: 20px;
  border-radius: 3px;
  object-fit: cover;
}
</style>
