<script setup lang="ts">
import { onUnmounted, watchEffect } from "vue";
import { t } from "../i18n/index.ts";
import IconButton from "../ui/IconButton.vue";
import { menuOpen } from "./state.ts";

const { title } = defineProps<{ title: string }>();
watchEffect(() => {
  document.title = title ? `${title.slice(0, 60)} · glassloop` : "glassloop";
});
onUnmounted(() => {
  document.title = "glassloop";
});
</script>

<template>
  <header class="bar">
    <IconButton class="menu" icon="menu" :label="t.shell.menu" :aria-expanded="menuOpen" @click="menuOpen = true" />
    <slot name="before" />
    <h1 class="truncate grow">{{ title }}</h1>
    <slot />
  </header>
</template>

<style scoped>
h1 {
  font-weight: 500;
}
.menu {
  margin-left: -8px;
}
@media (min-width: 901px) {
  .menu {
    display: none;
  }
}
</style>
