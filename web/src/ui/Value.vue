<script setup lang="ts">
import { computed } from "vue";
import { isJsonObject, type Json } from "../core.ts";
import { revealed, textOfValue } from "../text/values.ts";
import Excerpt from "./Excerpt.vue";

/** `whole` is for what a person is about to approve: none of it is cut. */
const { value, whole } = defineProps<{ value: Json; whole?: boolean }>();
const MOST_FIELDS = 8;
const limit = computed(() => (whole ? 2 ** 31 : undefined));
const fields = computed(() => {
  const entries = isJsonObject(value) ? Object.entries(value) : [];
  return entries.length > 0 && (whole || entries.length <= MOST_FIELDS) ? entries : undefined;
});
</script>

<template>
  <dl v-if="fields" class="mono">
    <template v-for="[ name, field ] in fields" :key="name">
      <dt class="muted">{{ revealed(name) }}</dt>
      <dd>
        <Excerpt :text="revealed(textOfValue(field, 0)) || '&quot;&quot;'" :chars="limit ?? 160" :lines="limit ?? 3" />
      </dd>
    </template>
  </dl>
  <Excerpt v-else class="mono" :text="revealed(textOfValue(value))" :chars="limit" :lines="limit" />
</template>

<style scoped>
dl {
  display: grid;
  grid-template-columns: fit-content(40%) 1fr;
  gap: 1px 12px;
}
</style>
