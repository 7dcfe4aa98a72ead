<script setup lang="ts">
import { computed, ref } from "vue";
import { isOperator } from "../api/session.ts";
import { type EarlierMessage, observationText, textOf } from "../core.ts";
import { t } from "../i18n/index.ts";
import Remark from "../steps/Remark.vue";
import { textOfValue } from "../text/values.ts";
import Markdown from "../ui/Markdown.vue";
import Task from "./Task.vue";

/** The messages that a thread was started from. There may be thousands, so they are shown from the end. */
const { messages } = defineProps<{ messages: readonly EarlierMessage[] }>();
const PAGE = 40;
const count = ref(PAGE);
const first = computed(() => Math.max(0, messages.length - count.value));
</script>

<template>
  <div class="stack history">
    <button v-if="first > 0" type="button" class="link" @click="count += PAGE">
      {{ t.chat.earlier(Math.min(first, PAGE)) }}
    </button>
    <template v-for="(message, index) in messages.slice(first)" :key="first + index">
      <template v-if="message.role === 'assistant'">
        <Markdown v-if="message.text" :text="message.text" />
        <Remark
          v-for="(call, place) in message.calls"
          :key="place"
          tone="plain"
          :title="call.tool"
          :text="isOperator ? textOfValue(call.input, 0) : ''"
        />
      </template>
      <Task v-else-if="message.role === 'user'" :input="message.parts" />
      <Remark
        v-else-if="isOperator && message.role === 'tool'"
        tone="taint"
        :title="`${message.observation.tool} →`"
        :text="observationText(message.observation)"
      />
      <Remark
        v-else-if="isOperator && message.role === 'system'"
        tone="plain"
        :title="t.chat.system"
        :text="textOf(message.parts)"
      />
    </template>
    <p class="meta">{{ t.chat.history }}</p>
  </div>
</template>

<style scoped>
.history {
  gap: 10px;
}
.link {
  align-self: start;
}
</style>
