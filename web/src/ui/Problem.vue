<script setup lang="ts">
import type { ApiError } from "../api/http.ts";
import { named, t } from "../i18n/index.ts";

defineProps<{ error?: ApiError }>();
</script>

<template>
  <p v-if="error" role="alert" class="toned" data-tone="bad">
    <strong>{{ named(t.errors, error.code, t.errors.error) }}</strong>
    <template v-if="error.code !== 'offline'">{{ error.message }}</template>
  </p>
</template>

<style scoped>
strong {
  margin-right: 6px;
  font-weight: 600;
}
</style>
