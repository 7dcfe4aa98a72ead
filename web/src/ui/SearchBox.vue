<script setup lang="ts">
import { ref, watch } from "vue";
import Icon from "./Icon.vue";

defineProps<{ label: string }>();
const PAUSE_MS = 150;
const search = defineModel<string>({ required: true });
const typed = ref(search.value);
watch(typed, (text, _before, onCleanup) => {
  const timer = setTimeout(() => {
    search.value = text.trim();
  }, PAUSE_MS);
  onCleanup(() => clearTimeout(timer));
});
</script>

<template>
  <div class="search grow">
    <Icon name="search" class="muted" />
    <input v-model="typed" type="search" class="input" :placeholder="label" :aria-label="label">
  </div>
</template>

<style scoped>
.search {
  position: relative;
}
.icon {
  position: absolute;
  top: calc(50% - 7px);
  left: 8px;
}
.input {
  padding-left: 29px;
}
</style>
