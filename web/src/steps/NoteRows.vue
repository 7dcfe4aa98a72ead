<script setup lang="ts">
import { computed } from "vue";
import { type Chapter, eventsOf } from "../run/trace.ts";
import Icon from "../ui/Icon.vue";
import { noteOf } from "./notes.ts";

const { chapter } = defineProps<{ chapter: Chapter }>();
const notes = computed(() => eventsOf(chapter).flatMap((event) => noteOf(event) ?? []));
</script>

<template>
  <div v-for="(note, index) in notes" :key="index" class="note" :data-tone="note.tone">
    <Icon :name="note.icon" class="toned" />
    <details v-if="note.detail">
      <summary><b>{{ note.title }}</b>{{ note.aside }}</summary>
      <p class="verbatim">{{ note.detail }}</p>
    </details>
    <p v-else><b>{{ note.title }}</b>{{ note.aside }}</p>
  </div>
</template>

<style scoped>
.note {
  display: grid;
  grid-template-columns: var(--rail) 1fr;
  padding: 6px 12px 6px 0;
  border-top: 1px solid var(--line);
  background: var(--sunken);
  color: var(--text-3);
  font-size: var(--sm);
}
.icon {
  margin: 2px auto 0;
}
b {
  margin-right: 8px;
  color: var(--text-2);
  font-weight: 500;
}
summary {
  list-style: none;
}
summary::after {
  display: inline-block;
  margin-left: 6px;
  content: "›";
}
[open] summary::after {
  rotate: 90deg;
}
.verbatim {
  padding-block: 4px;
  color: var(--text-2);
}
</style>
