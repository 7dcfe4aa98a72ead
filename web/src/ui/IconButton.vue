<script setup lang="ts">
import Icon from "./Icon.vue";
import type { IconName } from "./icons.ts";

defineProps<{ icon: IconName; label: string }>();
</script>

<template>
  <button type="button" class="button quiet square" :title="label" :aria-label="label"><Icon :name="icon" /></button>
</template>
