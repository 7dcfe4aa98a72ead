<script setup lang="ts">
import { inject, onMounted, ref, useTemplateRef } from "vue";
import { api } from "../api/routes.ts";
import { useAction } from "../api/use-request.ts";
import { t } from "../i18n/index.ts";
import { go, links } from "../router.ts";
import { FEED } from "../run/use-run.ts";
import { writing } from "../shell/state.ts";
import Icon from "../ui/Icon.vue";
import Problem from "../ui/Problem.vue";
import { isSendKey } from "../ui/typing.ts";

/** While `held`, a message can be written but not sent. */
const { threadId, held } = defineProps<{ threadId?: string; held?: boolean; caution?: string }>();
const feed = inject(FEED, undefined);
const field = useTemplateRef("field");
const text = ref("");
onMounted(() => {
  if (!threadId || writing.value) field.value?.focus();
  writing.value = false;
});
const { busy, error, attempt } = useAction();

async function send(): Promise<void> {
  const input = text.value;
  if (held || !input.trim()) return;
  await attempt(async () => {
    const { runId } = await api.chat(input.trim(), threadId);
    // Whatever was typed while it was on its way stays.
    text.value = text.value.replace(input, "");
    await feed?.value?.refresh();
    writing.value = !threadId;
    go(links.run(runId));
  });
}

function onKey(event: KeyboardEvent): void {
  if (!isSendKey(event)) return;
  event.preventDefault();
  void send();
}
</script>

<template>
  <form class="stack" @submit.prevent="send">
    <Problem :error="error" />
    <p v-if="caution && text" class="meta">{{ caution }}</p>
    <div class="composer">
      <textarea
        id="message"
        ref="field"
        v-model="text"
        rows="1"
        enterkeyhint="send"
        :placeholder="threadId ? t.chat.followUp : t.chat.task"
        :aria-label="t.chat.message"
        @keydown="onKey"
      />
      <button
        type="submit"
        class="button primary square"
        :disabled="held || busy || !text.trim()"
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
  gap: 8px;
  padding: 7px 7px 7px 14px;
  border: 1px solid var(--line-strong);
  border-radius: var(--radius-lg);
  background: var(--raised);
  box-shadow: var(--shadow);
}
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
