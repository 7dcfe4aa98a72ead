<script setup lang="ts">
import { computed, ref } from "vue";
import { isOperator } from "../api/session.ts";
import { type Decision, hostOf, isJsonObject, type Json, type Pending, sameJson } from "../core.ts";
import { t } from "../i18n/index.ts";
import { revealed, valueOfText, withMasks } from "../text/values.ts";
import Icon from "../ui/Icon.vue";
import { vFocus } from "../ui/typing.ts";
import Value from "../ui/Value.vue";
import Preview from "./Preview.vue";

const { pending } = defineProps<{ pending: Pending & { type: "approval" } }>();
const emit = defineEmits<{ decide: [Decision] }>();
const mode = ref<"read" | "edit" | "deny">("read");
const edited = ref(JSON.stringify(pending.input, null, 2));
const reason = ref("");
const remember = ref(false);
const host = computed(() => hostOf(pending.address));
const input = computed(() => (mode.value === "edit" ? valueOfText(edited.value) : pending.input));
const changed = computed(() => !sameJson(input.value, pending.input));

function shown<Shown extends Json>(value: Shown): Shown {
  return withMasks(value, pending.masked);
}

function approve(): void {
  if (!isJsonObject(input.value)) return;
  const scope = host.value ? "host" : "tool";
  emit("decide", {
    type: "approve",
    input: changed.value ? input.value : undefined,
    remember: remember.value ? scope : undefined,
  });
}
</script>

<template>
  <p v-if="pending.changed" role="alert" class="toned" data-tone="wait">{{ t.cards.askedAgain(pending.changed) }}</p>
  <div class="panes">
    <div class="field">
      <span class="label">{{ t.cards.arguments }}</span>
      <textarea
        v-if="mode === 'edit'"
        v-model="edited"
        v-focus
        class="input mono"
        spellcheck="false"
        :aria-label="t.cards.arguments"
      />
      <div v-else class="well arguments"><Value :value="shown(pending.input)" whole /></div>
    </div>
    <div v-if="pending.validated !== undefined && !changed" class="field">
      <span class="label">{{ t.cards.validated }}</span>
      <div class="well arguments"><Value :value="shown(pending.validated)" whole /></div>
    </div>
    <div v-if="pending.preview" class="field">
      <span class="label">{{ changed ? t.cards.previewOutdated : t.cards.preview }}</span>
      <Preview :text="shown(pending.preview)" :class="{ outdated: changed }" />
    </div>
  </div>
  <p v-if="pending.masked" class="meta">{{ t.cards.masked }}</p>
  <p v-if="!isJsonObject(input)" role="alert" class="toned" data-tone="bad">{{ t.cards.notObject }}</p>
  <p v-if="pending.address" class="row">
    <span class="label fixed">{{ t.cards.address }}</span><code>{{ revealed(shown(pending.address)) }}</code>
  </p>
  <div v-if="pending.taintedBy?.length" class="taint meta">
    <Icon name="shield" class="toned" data-tone="taint" />
    <div>
      <p>{{ t.run.taintedBy }} <code>{{ pending.taintedBy.map(({ name }) => name).join(", ") }}</code></p>
      <p v-for="{ path, value, source } in pending.taintedValues" :key="path" class="truncate">
        <span class="toned" data-tone="taint">{{ t.cards.fromUntrusted }}</span>
        <code>{{ revealed(`${path} = ${shown(value)} (${source.name})`) }}</code>
      </p>
    </div>
  </div>
  <form
    v-if="mode === 'deny'"
    class="row wrap"
    @submit.prevent="emit('decide', { type: 'deny', reason: reason.trim() || undefined })"
  >
    <input
      v-model="reason"
      v-focus
      class="input grow"
      :placeholder="`${t.cards.reason} (${t.common.optional})`"
      :aria-label="t.cards.reason"
    >
    <button type="submit" class="button primary">{{ t.cards.deny }}</button>
    <button type="button" class="button quiet" @click="mode = 'read'">{{ t.common.back }}</button>
  </form>
  <div v-else class="row wrap">
    <button type="button" class="button primary" :disabled="!isJsonObject(input)" @click="approve">
      {{ changed ? t.cards.approveEdited : t.cards.approve }}
    </button>
    <button v-if="mode === 'edit'" type="button" class="button quiet" @click="mode = 'read'">
      {{ t.common.back }}
    </button>
    <template v-else>
      <button type="button" class="button" @click="mode = 'edit'">{{ t.cards.edit }}</button>
      <button type="button" class="button" @click="mode = 'deny'">{{ t.cards.deny }}</button>
    </template>
    <label v-if="isOperator || !host" class="row meta remember"
      ><input v-model="remember" type="checkbox">{{ t.cards.remember(host ?? pending.tool) }}</label
    >
  </div>
</template>

<style scoped>
.panes {
  display: flex;
  flex-wrap: wrap;
  gap: 12px;
}
.panes > * {
  flex: 1 1 340px;
  grid-template-rows: auto 1fr;
}
.arguments {
  max-height: 320px;
  overflow-y: auto;
}
.outdated {
  opacity: 0.5;
}
.taint {
  display: flex;
  gap: 8px;
}
.taint .icon {
  margin-top: 2px;
}
.taint code {
  color: var(--text-2);
}
.remember {
  gap: 6px;
  margin-left: auto;
}
.taint .toned + code {
  margin-left: 8px;
}
</style>
