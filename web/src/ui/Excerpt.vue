<script setup lang="ts">
import { computed, ref } from "vue";
import { sliceText } from "../core.ts";
import { t } from "../i18n/index.ts";

/** Long text is cut before it reaches the document, so a huge result costs nothing until it is opened. */
const {
  text,
  chars = 320,
  lines = 6,
  tail,
} = defineProps<{ text: string; chars?: number; lines?: number; tail?: boolean }>();
const open = ref(false);
const short = computed(() => {
  if (tail)
    return sliceText(text, Math.max(0, text.length - chars))
      .split("\n")
      .slice(-lines)
      .join("\n");
  return sliceText(text, 0, chars).split("\n", lines).join("\n");
});
const cut = computed(() => short.value.length < text.trimEnd().length);
const shown = computed(() =>
  open.value || !cut.value ? text.trimEnd() : tail ? `…${short.value}` : `${short.value}…`,
);
</script>

<template>
  <div>
    <div class="verbatim" :class="{ open }">{{ shown }}</div>
    <button v-if="cut" type="button" class="link" :aria-expanded="open" @click="open = !open">
      {{ open ? t.common.showLess : t.common.showAll }}
    </button>
  </div>
</template>

<style scoped>
/* Stacked accents would otherwise draw over the rows around them. */
.verbatim {
  overflow: clip;
}
.open {
  max-height: 60vh;
  overflow: hidden auto;
}
.link {
  font-family: var(--sans);
}
</style>
