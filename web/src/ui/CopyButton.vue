<script setup lang="ts">
import { ref } from "vue";
import { t } from "../i18n/index.ts";
import IconButton from "./IconButton.vue";
import type { IconName } from "./icons.ts";

const { text, icon = "copy", label } = defineProps<{ text: () => string; icon?: IconName; label?: string }>();
const CONFIRM_MS = 1500;
// Browsers give the clipboard only to HTTPS and loopback pages.
const available = isSecureContext;
const copied = ref(false);

async function copy(): Promise<void> {
  await navigator.clipboard.writeText(text());
  copied.value = true;
  setTimeout(() => {
    copied.value = false;
  }, CONFIRM_MS);
}
</script>

<template>
  <IconButton
    v-if="available"
    :icon="copied ? 'check' : icon"
    :label="copied ? t.common.copied : (label ?? t.common.copy)"
    @click="copy"
  />
</template>
