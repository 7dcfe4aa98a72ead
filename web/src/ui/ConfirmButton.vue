<script setup lang="ts">
import { ref } from "vue";
import { t } from "../i18n/index.ts";
import { vFocus } from "./typing.ts";

/** Asks before something that cannot be undone. The second click of a double click answers neither way. */
defineProps<{ label: string; confirm: string }>();
defineEmits<{ confirmed: [] }>();
const asking = ref(false);
</script>

<template>
  <span class="row fixed">
    <template v-if="asking">
      <button type="button" class="button toned" data-tone="bad" @click="$event.detail < 2 && $emit('confirmed')">
        {{ confirm }}
      </button>
      <button v-focus type="button" class="button" @click="asking = $event.detail > 1">{{ t.common.keep }}</button>
    </template>
    <button v-else type="button" class="button quiet" @click="asking = true">{{ label }}</button>
  </span>
</template>
