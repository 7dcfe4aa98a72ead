<script setup lang="ts">
import { onBeforeUnmount, onMounted, useTemplateRef } from "vue";
import { t } from "../i18n/index.ts";
import IconButton from "./IconButton.vue";

defineProps<{ title: string; drawer?: boolean }>();
const emit = defineEmits<{ close: [] }>();
const dialog = useTemplateRef("dialog");
onMounted(() => dialog.value?.showModal());
// Closing it, rather than only removing it, gives the focus back.
onBeforeUnmount(() => dialog.value?.close());
</script>

<template>
  <dialog ref="dialog" :class="{ drawer }" :aria-label="title" closedby="any" @close="emit('close')">
    <header class="bar">
      <h2 class="grow truncate">{{ title }}</h2>
      <slot name="actions" />
      <IconButton icon="close" :label="t.common.close" @click="emit('close')" />
    </header>
    <div class="scroll body"><slot /></div>
  </dialog>
</template>

<style scoped>
dialog {
  --gutter: 18px;
  width: 540px;
  max-width: calc(100vw - 20px);
  max-height: 84dvh;
  margin: 9dvh auto auto;
  padding: 0;
  border: 1px solid var(--line-strong);
  border-radius: 12px;
  background: var(--canvas);
  box-shadow: var(--shadow-high);
  color: inherit;
}
dialog[open] {
  display: flex;
  flex-direction: column;
}
dialog::backdrop {
  background: light-dark(#14143c29, #00000080);
}
.drawer {
  width: 760px;
  height: calc(100dvh - 20px);
  max-height: none;
  margin: 10px 10px 10px auto;
}
header {
  padding-right: 10px;
}
.body {
  flex: auto;
  padding: var(--gutter);
}
</style>
