<script setup lang="ts">
import { computed, onMounted, useTemplateRef } from "vue";
import { pendingOf, type RunningThread } from "../core.ts";
import { t } from "../i18n/index.ts";
import { writing } from "../shell/state.ts";
import Icon from "../ui/Icon.vue";
import IconButton from "../ui/IconButton.vue";
import Problem from "../ui/Problem.vue";
import { isSendKey } from "../ui/typing.ts";
import FileChips from "./FileChips.vue";
import { useDrop } from "./use-drop.ts";
import { useMessage } from "./use-message.ts";

/** Until the thread has loaded, a message can be written but not sent. */
const { threadId, thread } = defineProps<{ threadId?: string; thread?: RunningThread }>();
const field = useTemplateRef("field");
const picker = useTemplateRef("picker");
const { text, files, busy, error, attach, detach, send } = useMessage(threadId);
const dragging = useDrop(attach);
onMounted(() => {
  if (!threadId || writing.value) field.value?.focus();
  writing.value = false;
});

const pending = computed(() => (thread ? pendingOf(thread.run) : []));
const question = computed(() => pending.value.find(({ type }) => type === "question"));
const undecided = computed(() => [
  ...new Set(pending.value.flatMap(({ type, tool }) => (type === "question" ? [] : tool))),
]);
const ready = computed(() => (!threadId || thread) && !busy.value && (text.value?.trim() || files.value));
const prompt = computed(() => {
  if (!threadId) return "task";
  if (question.value) return "reply";
  return thread && (thread.run.ending?.status ?? "waiting") === "waiting" ? "steer" : "followUp";
});

function submit(): void {
  const asked = question.value;
  if (ready.value) void send({ runId: thread?.run.runId, question: asked && { id: asked.id, request: asked.request } });
}

function onKey(event: KeyboardEvent): void {
  if (!isSendKey(event)) return;
  event.preventDefault();
  submit();
}

function onPaste(event: ClipboardEvent): void {
  const pasted = [...(event.clipboardData?.files ?? [])];
  // A spreadsheet copies its cells both as rich text and as a picture, and the text is what was meant.
  const isText = ["text/plain", "text/html"].every((type) => event.clipboardData?.types.includes(type));
  if (pasted.length === 0 || isText) return;
  event.preventDefault();
  void attach(pasted);
}

function onPick(): void {
  if (!picker.value) return;
  void attach([...(picker.value.files ?? [])]);
  picker.value.value = "";
}
</script>

<template>
  <form class="stack" @submit.prevent="submit">
    <Problem :error="error" />
    <p v-if="undecided.length > 0 && (text || thread?.inbox.length)" class="toned" data-tone="wait">
      {{ t.chat.stillWaits(undecided.join(", ")) }}
    </p>
    <FileChips v-if="files" :files="files" @remove="detach" />
    <div class="composer" :class="{ dragging }">
      <textarea
        id="message"
        ref="field"
        v-model="text"
        rows="1"
        enterkeyhint="send"
        :placeholder="t.chat[prompt]"
        :aria-label="t.chat.message"
        @keydown="onKey"
        @paste="onPaste"
      />
      <input ref="picker" type="file" multiple hidden @change="onPick">
      <IconButton icon="clip" :label="t.chat.attach" @click="picker?.click()" />
      <button
        type="submit"
        class="button primary square"
        :disabled="!ready"
        :title="t.chat.send"
        :aria-label="t.chat.send"
      >
        <Icon :name="busy ? 'running' : 'up'" />
      </button>
    </div>
  </form>
</template>

<style scoped>
.composer {
  display: flex;
  align-items: end;
  gap: 4px;
  padding: 7px 7px 7px 14px;
  border: 1px solid var(--line-strong);
  border-radius: var(--radius-lg);
  background: var(--raised);
  box-shadow: var(--shadow);
}
.dragging,
.composer:has(textarea:focus) {
  border-color: var(--model);
  box-shadow: 0 0 0 3px color-mix(in srgb, var(--model) 14%, transparent);
}
textarea {
  flex: 1;
  align-self: center;
  min-height: var(--composer-height, 0);
  max-height: 30vh;
  padding: 3px 0;
  border: 0;
  outline: 0;
  background: none;
  font-size: var(--lg);
  resize: none;
  field-sizing: content;
}
@media (pointer: coarse) {
  textarea {
    font-size: 16px;
  }
}
</style>
