<script setup lang="ts">
import { t } from "../i18n/index.ts";

defineProps<{ text?: string }>();
</script>

<template>
  <details v-if="text" class="meta">
    <summary>{{ t.common.recorded }}</summary>
    <p class="verbatim" lang="en">{{ text }}</p>
  </details>
</template>
