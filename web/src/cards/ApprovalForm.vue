<script setup lang="ts">
import { computed, inject, ref, watch } from "vue";
import { isOperator } from "../api/session.ts";
import { type Decision, hostOf, type Json, type Pending, sameJson, specOf } from "../core.ts";
import Fields from "../forms/Fields.vue";
import { type Edits, fieldsOf, fill } from "../forms/fields.ts";
import { t } from "../i18n/index.ts";
import { FEED } from "../run/use-run.ts";
import { revealed, withMasks } from "../text/values.ts";
import Icon from "../ui/Icon.vue";
import { vFocus } from "../ui/typing.ts";
import Value from "../ui/Value.vue";
import Preview from "./Preview.vue";

const { pending } = defineProps<{ pending: Pending & { type: "approval" } }>();
const reason = defineModel<string>("reason", { default: "" });
const edits = defineModel<Edits>("edits", { default: () => ({}) });
const emit = defineEmits<{ decide: [Decision] }>();
const feed = inject(FEED);
const mode = ref<"read" | "edit" | "deny">(
  Object.keys(edits.value).length > 0 ? "edit" : reason.value ? "deny" : "read",
);
/** A form that comes back with its draft does not take the focus. */
const restored = ref(mode.value !== "read");
watch(mode, () => {
  restored.value = false;
});
const remember = ref(false);
const host = computed(() => hostOf(pending.address));
const fields = computed(() => {
  // A sub-agent's tool is not its parent's of the same name.
  const thread = pending.id.includes("/") ? undefined : feed?.value?.traces.value.at(-1)?.thread;
  return fieldsOf(thread && specOf(thread, pending.tool)?.inputSchema, pending.input);
});
const filled = computed(() => (mode.value === "edit" ? fill(fields.value, edits.value) : undefined));
const input = computed(() => filled.value?.value ?? pending.input);
const changed = computed(() => !sameJson(input.value, pending.input));

function shown<Shown extends Json>(value: Shown): Shown {
  return withMasks(value, pending.masked);
}

function approve(): void {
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
      <Fields v-if="filled" v-model="edits" v-focus="!restored" :fields="fields" :problems="filled.problems" />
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
      v-focus="!restored"
      class="input grow"
      :placeholder="`${t.cards.reason} (${t.common.optional})`"
      :aria-label="t.cards.reason"
    >
    <button type="submit" class="button primary">{{ t.cards.deny }}</button>
    <button type="button" class="button quiet" @click="mode = 'read'">{{ t.common.back }}</button>
  </form>
  <div v-else class="row wrap">
    <button type="button" class="button primary" :disabled="!!filled?.problems.size" @click="approve">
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
