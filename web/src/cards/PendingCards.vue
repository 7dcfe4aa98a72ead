<script setup lang="ts">
import { computed, inject, nextTick, shallowRef, useTemplateRef } from "vue";
import { asClientError, type ClientError, client } from "../api/http.ts";
import { type Decision, type Pending, pendingOf, type RunState } from "../core.ts";
import { FEED } from "../run/use-run.ts";
import Problem from "../ui/Problem.vue";
import PendingCard from "./PendingCard.vue";

const { run } = defineProps<{ run: RunState }>();
const feed = inject(FEED);
const list = useTemplateRef("list");
const requests = computed(() => pendingOf(run));
/** Kept here, because a refusal often means that someone else has decided, and the card is then gone. */
const error = shallowRef<ClientError>();

/** To a card and never its button, so that a held key approves nothing more. */
function moveFocus(from: HTMLElement, card: Element | null, position: number): void {
  const others = [...(list.value?.querySelectorAll<HTMLElement>(".card") ?? [])].filter((each) => each !== card);
  const next = others[position] ?? others[0] ?? document.querySelector<HTMLElement>("#message");
  // The card's controls are enabled again first.
  setTimeout(() => {
    const active = document.activeElement;
    if (active === document.body || active === from) (error.value && from.isConnected ? from : next)?.focus();
  });
}

async function settle(pending: Pending, decision: Decision): Promise<boolean> {
  const focused = list.value?.querySelector<HTMLElement>(":focus-visible");
  const card = focused?.closest(".card") ?? null;
  const position = requests.value.indexOf(pending);
  error.value = undefined;
  const refusal = await client.decide(run.runId, pending, decision).then(() => undefined, asClientError);
  error.value = refusal;
  await feed?.value?.refresh();
  await nextTick();
  if (focused) moveFocus(focused, card, position);
  return !refusal;
}
</script>

<template>
  <div ref="list" class="cards">
    <PendingCard
      v-for="pending in requests"
      :key="`${pending.id} ${pending.request}`"
      :run-id="run.runId"
      :pending="pending"
      :settle="settle"
    />
    <Problem :error="error" />
  </div>
</template>

<style scoped>
.cards {
  display: contents;
}
</style>
