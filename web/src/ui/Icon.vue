<script setup lang="ts">
import { ICONS, type IconName } from "./icons.ts";

const { name, size = 14 } = defineProps<{ name: IconName; size?: number }>();
</script>

<template>
  <svg
    class="icon"
    :class="{ spin: name === 'running' }"
    :width="size"
    :height="size"
    viewBox="0 0 16 16"
    aria-hidden="true"
  >
    <path :d="ICONS[name]" />
  </svg>
</template>
