<script setup lang="ts">
import { t } from "../i18n/index.ts";
import { language, theme } from "../preferences.ts";
import IconButton from "../ui/IconButton.vue";

const NEXT_THEME = { system: "light", light: "dark", dark: "system" } as const;
</script>

<template>
  <IconButton :icon="theme" :label="t.shell.themes[theme]" @click="theme = NEXT_THEME[theme]" />
  <button type="button" class="button quiet" @click="language = language === 'en' ? 'zh-CN' : 'en'">
    {{ t.shell.otherLanguage }}
  </button>
</template>

<style scoped>
.button:not(.square) {
  padding-inline: 6px;
  font-size: var(--sm);
}
</style>
