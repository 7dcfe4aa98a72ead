<script setup lang="ts">
import { computed, ref } from "vue";
import { api } from "../api/routes.ts";
import { useLoaded } from "../api/use-request.ts";
import type { Message } from "../core.ts";
import { t } from "../i18n/index.ts";
import { revealed, textOfValue } from "../text/values.ts";
import CopyButton from "../ui/CopyButton.vue";
import Excerpt from "../ui/Excerpt.vue";
import Modal from "../ui/Modal.vue";
import Unloaded from "../ui/Unloaded.vue";

const { runId, step } = defineProps<{ runId: string; step: number }>();
const NEWEST = 40;
const TONES = { user: "plain", assistant: "model", tool: "tool" } as const;
const {
  value: sent,
  error,
  reload,
} = useLoaded(
  () => [runId, step],
  () => api.request(runId, step),
);
const raw = ref(false);
const all = ref(false);
const json = computed(() => JSON.stringify(sent.value?.body ?? sent.value?.request, null, 2));
const hidden = computed(() => (all.value ? 0 : Math.max(0, (sent.value?.request.messages.length ?? 0) - NEWEST)));

function textOfMessage(message: Message): string {
  const parts = message.parts.map((part) => (part.type === "text" ? part.text : part.url));
  const calls =
    message.role === "assistant" ? message.calls.map(({ tool, input }) => `${tool}(${textOfValue(input, 0)})`) : [];
  return revealed([...parts, ...calls].join("\n"));
}
</script>

<template>
  <Modal :title="t.request.title(step)" drawer>
    <template #actions>
      <div class="row switch">
        <button type="button" class="button quiet" :aria-pressed="!raw" @click="raw = false">
          {{ t.request.messages }}
        </button>
        <button type="button" class="button quiet" :aria-pressed="raw" @click="raw = true">{{ t.request.body }}</button>
      </div>
      <CopyButton v-if="sent" :text="() => json" />
    </template>
    <div v-if="sent" class="stack sent">
      <p class="meta">
        {{ sent.model }} · {{ sent.protocol }} ·
        {{ raw && sent.body ? (sent.exact === false ? t.findings.inexact : t.request.wire) : t.request.neutral }}
      </p>
      <pre v-if="raw" class="well">{{ json }}</pre>
      <template v-else>
        <div class="message">
          <span class="tag" data-tone="plain">system</span><Excerpt
            class="mono"
            :text="sent.request.instructions"
            :chars="2000"
            :lines="24"
          />
        </div>
        <div v-if="sent.request.tools.length > 0" class="message">
          <span class="tag" data-tone="plain">tools</span>
          <div>
            <details v-for="tool in sent.request.tools" :key="tool.name" class="mono">
              <summary>{{ tool.name }}</summary>
              <pre class="muted">{{ JSON.stringify(tool, null, 2) }}</pre>
            </details>
          </div>
        </div>
        <button v-if="hidden > 0" type="button" class="button" @click="all = true">
          {{ t.request.earlier(hidden) }}
        </button>
        <div v-for="(message, index) in sent.request.messages.slice(hidden)" :key="hidden + index" class="message">
          <span class="tag" :data-tone="TONES[message.role]">{{ message.role }}</span>
          <Excerpt class="mono" :text="textOfMessage(message)" :chars="2000" :lines="24" />
        </div>
      </template>
    </div>
    <Unloaded v-else :error="error" @retry="reload" />
  </Modal>
</template>

<style scoped>
.sent {
  gap: 12px;
}
.switch {
  gap: 2px;
}
.button[aria-pressed="true"] {
  background: var(--active);
  color: var(--text);
}
.message {
  display: grid;
  grid-template-columns: 80px 1fr;
  align-items: start;
  padding-top: 12px;
  border-top: 1px solid var(--line);
}
.tag {
  justify-self: start;
}
</style>
