<script setup lang="ts">
import { computed, inject, ref } from "vue";
import { api } from "../api/routes.ts";
import { isOperator } from "../api/session.ts";
import { useAction } from "../api/use-request.ts";
import type { Decision, Pending } from "../core.ts";
import { t } from "../i18n/index.ts";
import { FEED } from "../run/use-run.ts";
import { valueOfText, withMasks } from "../text/values.ts";
import Problem from "../ui/Problem.vue";
import Value from "../ui/Value.vue";
import ApprovalForm from "./ApprovalForm.vue";
import Card from "./Card.vue";

const { runId, pending } = defineProps<{ runId: string; pending: Pending }>();
const ICONS = {
  approval: "waiting",
  question: "question",
  input: "question",
  unknown_outcome: "warning",
  code_changed: "code",
} as const;
const feed = inject(FEED);
const { busy, error, attempt } = useAction();
const allowed = computed(() => isOperator.value || pending.approver === "user");
const text = ref("");

/** By the second click of a double click, another request's button may lie under the pointer. */
function dropRepeatedClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

function decide(decision: Decision): Promise<void> {
  // Also after a refusal, which often means that someone else has decided.
  return attempt(() => api.decide(runId, pending, decision).finally(() => feed?.value?.refresh()));
}
</script>

<template>
  <Card
    tone="wait"
    @click.capture="dropRepeatedClick"
    :icon="ICONS[pending.type]"
    :title="t.cards[pending.type]"
    :tool="pending.type === 'question' ? undefined : pending.tool"
    :aside="
      pending.type === 'approval' && !pending.changed
        ? pending.code
          ? t.cards.asks[pending.code](pending.tool)
          : pending.why
        : undefined
    "
  >
    <fieldset v-if="allowed" class="stack" :disabled="busy">
      <ApprovalForm v-if="pending.type === 'approval'" :pending="pending" @decide="decide" />
      <template v-else-if="pending.type === 'question'">
        <p class="verbatim question">{{ pending.question }}</p>
        <form class="row" @submit.prevent="decide({ type: 'answer', text })">
          <input v-model="text" class="input grow" :placeholder="t.cards.yourAnswer" :aria-label="t.cards.yourAnswer">
          <button type="submit" class="button primary" :disabled="!text.trim()">{{ t.cards.answer }}</button>
          <button type="button" class="button" @click="decide({ type: 'deny' })">{{ t.cards.decline }}</button>
        </form>
      </template>
      <template v-else-if="pending.type !== 'input'">
        <p>{{ pending.type === "unknown_outcome" && pending.code ? t.cards.doubts[pending.code] : pending.why }}</p>
        <div class="well"><Value :value="withMasks(pending.input, pending.masked)" whole /></div>
        <div class="row wrap">
          <input
            v-model="text"
            class="input result"
            :placeholder="`${t.cards.result} (${t.common.optional})`"
            :aria-label="t.cards.result"
          >
          <button
            type="button"
            class="button"
            @click="decide({ type: 'happened', result: text ? valueOfText(text) : undefined })"
          >
            {{ t.cards.happened }}
          </button>
          <button type="button" class="button" @click="decide({ type: 'retry' })">{{ t.cards.runAgain }}</button>
          <button type="button" class="button" @click="decide({ type: 'deny' })">{{ t.cards.notHappened }}</button>
        </div>
      </template>
    </fieldset>
    <p v-else class="muted">{{ t.cards.operatorOnly }}</p>
    <Problem :error="error" />
  </Card>
</template>

<style scoped>
fieldset {
  gap: 12px;
  padding: 0;
  border: 0;
}
.question {
  font-size: var(--lg);
}
.result {
  flex: 1 1 240px;
}
</style>
