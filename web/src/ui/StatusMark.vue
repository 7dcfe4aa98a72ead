<script setup lang="ts">
import type { RunStatus } from "../core.ts";
import { t } from "../i18n/index.ts";
import Icon from "./Icon.vue";
import { STATUS_TONES } from "./tone.ts";

defineProps<{ status: RunStatus; worded?: boolean }>();
</script>

<template>
  <span class="status toned" :data-tone="STATUS_TONES[status]" :title="t.status[status]">
    <Icon :name="status" /><span :class="{ unseen: !worded }">{{ t.status[status] }}</span>
  </span>
</template>

<style scoped>
.status {
  position: relative;
  display: inline-flex;
  flex: none;
  align-items: center;
  gap: 6px;
  font-weight: 500;
}
</style>
