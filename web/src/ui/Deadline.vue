<script setup lang="ts">
import { useNow } from "../clock.ts";
import { moment, roughly } from "../i18n/format.ts";
import Icon from "./Icon.vue";

defineProps<{ at: number; words: (left: string) => string }>();
const now = useNow();
</script>

<template>
  <p class="row meta"><Icon name="clock" />{{ words(roughly(at - now)) }} · {{ moment(at) }}</p>
</template>
