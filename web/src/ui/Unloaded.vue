<script setup lang="ts">
import type { ClientError } from "../api/http.ts";
import { named, t } from "../i18n/index.ts";
import Blank from "./Blank.vue";
import Icon from "./Icon.vue";

/** Stands where something is still loading, or could not be loaded. */
defineProps<{ error?: ClientError; missing?: string }>();
defineEmits<{ retry: [] }>();
</script>

<template>
  <Blank
    v-if="error && missing && error.code === 'not_found'"
    role="alert"
    icon="search"
    :title="t.errors.not_found"
    :lead="missing"
  />
  <Blank
    v-else-if="error"
    role="alert"
    icon="warning"
    :title="named(t.errors, error.code, t.errors.error)"
    :lead="error.code === 'offline' ? undefined : error.message"
  >
    <button type="button" class="button" @click="$emit('retry')">{{ t.common.retry }}</button>
  </Blank>
  <p v-else class="loading row muted"><Icon name="running" />{{ t.common.loading }}</p>
</template>

<style scoped>
/* A quick load shows nothing at all. */
.loading {
  justify-content: center;
  margin: auto;
  padding: 48px;
  animation: appear 0.2s 0.3s both;
}
@keyframes appear {
  from {
    opacity: 0;
  }
}
</style>
