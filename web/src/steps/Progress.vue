<script setup lang="ts">
import type { Json } from "../core.ts";
import { t } from "../i18n/index.ts";
import { asTerminalShows, revealed } from "../text/values.ts";
import Excerpt from "../ui/Excerpt.vue";
import Value from "../ui/Value.vue";

defineProps<{ data: Json }>();
</script>

<template>
  <div class="well" role="log" aria-live="off" :aria-label="t.step.progress">
    <Excerpt
      v-if="typeof data === 'string'"
      class="mono"
      :text="revealed(asTerminalShows(data))"
      :chars="800"
      :lines="8"
      tail
    />
    <Value v-else :value="data" />
  </div>
</template>
