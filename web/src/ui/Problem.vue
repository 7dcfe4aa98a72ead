<script setup lang="ts">
import { computed } from "vue";
import type { ClientError } from "../api/http.ts";
import { named, t, worded } from "../i18n/index.ts";
import Recorded from "./Recorded.vue";

const { error } = defineProps<{ error?: ClientError }>();
const words = computed(() => (error && error.code !== "offline" ? worded("refusals", error) : undefined));
</script>

<template>
  <div v-if="error" role="alert" class="toned" data-tone="bad">
    <strong>{{ named(t.errors, error.code, t.errors.error) }}</strong>{{ words?.text }}
    <Recorded :text="words?.recorded" />
  </div>
</template>

<style scoped>
strong {
  margin-right: 6px;
  font-weight: 600;
}
</style>
