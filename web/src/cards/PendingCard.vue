<script setup lang="ts">
import { computed, ref } from "vue";
import { isOperator } from "../api/session.ts";
import type { Decision, Pending } from "../core.ts";
import { useDraft } from "../drafts.ts";
import type { Edits } from "../forms/fields.ts";
import { t } from "../i18n/index.ts";
import Deadline from "../ui/Deadline.vue";
import type { IconName } from "../ui/icons.ts";
import { dropRepeatedClick } from "../ui/typing.ts";
import ApprovalForm from "./ApprovalForm.vue";
import Card from "./Card.vue";
import InputForm from "./InputForm.vue";
import OutcomeForm from "./OutcomeForm.vue";
import QuestionForm from "./QuestionForm.vue";

const { runId, pending, settle } = defineProps<{
  runId: string;
  pending: Pending;
  /** Gives whether the server took the decision. */
  settle: (pending: Pending, decision: Decision) => Promise<boolean>;
}>();
const ICONS: Readonly<Record<Pending["type"], IconName>> = {
  approval: "waiting",
  question: "question",
  input: "keyboard",
  unknown_outcome: "warning",
  code_changed: "code",
};
const busy = ref(false);
const allowed = computed(() => isOperator.value || pending.approver === "user");
const why = computed(() => {
  if (pending.type !== "approval" || pending.changed) return undefined;
  return pending.code ? t.value.cards.asks[pending.code](pending.tool) : pending.why;
});
const draft = `${pending.type} ${runId} ${pending.id}`;
const text = useDraft<string>(`${draft} text`);
const edits = useDraft<Edits>(`${draft} fields`);

async function decide(decision: Decision): Promise<void> {
  if (busy.value) return;
  busy.value = true;
  // Input may yet be refused by its tool, and is then there to correct.
  if ((await settle(pending, decision)) && decision.type !== "input") text.value = edits.value = undefined;
  busy.value = false;
}
</script>

<template>
  <Card
    tone="wait"
    tabindex="-1"
    :icon="ICONS[pending.type]"
    :title="t.cards[pending.type]"
    :tool="pending.type === 'question' ? undefined : pending.tool"
    :aside="why"
    @click.capture="dropRepeatedClick"
  >
    <fieldset v-if="allowed" class="stack" :disabled="busy">
      <ApprovalForm
        v-if="pending.type === 'approval'"
        v-model:reason="text"
        v-model:edits="edits"
        :pending="pending"
        @decide="decide"
      />
      <QuestionForm
        v-else-if="pending.type === 'question'"
        v-model:text="text"
        :question="pending.question"
        @decide="decide"
      />
      <InputForm v-else-if="pending.type === 'input'" v-model:edits="edits" :pending="pending" @decide="decide" />
      <OutcomeForm v-else v-model:text="text" :pending="pending" @decide="decide" />
    </fieldset>
    <p v-else class="muted">
      {{ pending.type === "input" ? t.cards.waitsFor(pending.tool, pending.name) : t.cards.operatorOnly }}
    </p>
    <Deadline v-if="'expiresAt' in pending && pending.expiresAt" :at="pending.expiresAt" :words="t.cards.lapses" />
  </Card>
</template>

<style scoped>
fieldset {
  gap: 12px;
  padding: 0;
  border: 0;
}
</style>
