<script setup lang="ts">
import { nextTick, onUnmounted } from "vue";
import { tabs } from "../api/session.ts";
import { t } from "../i18n/index.ts";
import { go, links, route, TABS } from "../router.ts";
import Modal from "../ui/Modal.vue";
import { helpOpen, menuOpen } from "./state.ts";

const LISTED = {
  search: ["/"],
  newChat: ["n"],
  write: ["i"],
  steps: ["j", "k"],
  tabs: ["1", "2", "3"],
  send: ["Enter"],
  newLine: ["Shift+Enter"],
} as const;

function focus(selector: string): void {
  document.querySelector<HTMLElement>(selector)?.focus();
}

function moveStep(by: number): void {
  const current = document.activeElement?.closest<HTMLElement>("[data-step]")?.dataset.step;
  focus(`[data-step="${current ? Number(current) + by : 1}"]`);
}

function showTab(index: number): void {
  if (route.value.view === "run") go(links.run(route.value.runId, tabs.value[index]));
}

const ACTIONS: Readonly<Record<string, () => void>> = {
  "/": async () => {
    menuOpen.value = true;
    await nextTick();
    focus("aside [type=search]");
  },
  "?": () => {
    helpOpen.value = true;
  },
  n: () => go(links.home),
  i: () => focus("#message"),
  j: () => moveStep(1),
  k: () => moveStep(-1),
  ...Object.fromEntries(TABS.map((_tab, index) => [index + 1, () => showTab(index)])),
};

function onKey(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]"))
    return;
  const field = (event.target as Element).closest<HTMLElement>("input, textarea, select");
  if (event.key === "Escape") {
    field?.blur();
    menuOpen.value = false;
  } else if (!field && ACTIONS[event.key]) {
    event.preventDefault();
    ACTIONS[event.key]?.();
  }
}

addEventListener("keydown", onKey);
onUnmounted(() => removeEventListener("keydown", onKey));
</script>

<template>
  <Modal v-if="helpOpen" :title="t.shell.shortcuts" @close="helpOpen = false">
    <ul class="stack">
      <li v-for="(keys, name) in LISTED" :key="name" class="row">
        <span class="grow">{{ t.keys[name] }}</span><kbd v-for="key in keys" :key="key">{{ key }}</kbd>
      </li>
    </ul>
  </Modal>
</template>
