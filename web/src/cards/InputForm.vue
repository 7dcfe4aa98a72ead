<script setup lang="ts">
import { computed } from "vue";
import { type Decision, isJsonObject, type Pending } from "../core.ts";
import Fields from "../forms/Fields.vue";
import { type Edits, fieldsOf, fill } from "../forms/fields.ts";
import { t } from "../i18n/index.ts";
import Remark from "../steps/Remark.vue";
import { withMasks } from "../text/values.ts";
import Value from "../ui/Value.vue";

const { pending } = defineProps<{ pending: Pending & { type: "input" } }>();
const edits = defineModel<Edits>("edits", { default: () => ({}) });
const emit = defineEmits<{ decide: [Decision] }>();
const { name, schema = {} } = pending;
/** Anything but an object of known members is asked for in one field. */
const single = !isJsonObject(schema.properties);
const fields = fieldsOf(single ? { properties: { [name]: schema }, required: [name] } : schema);
const filled = computed(() => fill(fields, edits.value));

function send(): void {
  const { value } = filled.value;
  emit("decide", { type: "input", data: single ? (value[name] ?? null) : value });
}
</script>

<template>
  <p>{{ t.cards.waitsFor(pending.tool, name) }}</p>
  <div v-if="Object.keys(pending.input).length > 0" class="well">
    <Value :value="withMasks(pending.input, pending.masked)" />
  </div>
  <Remark v-if="pending.problem" role="alert" tone="bad" :title="t.cards.inputRefused" :text="pending.problem" />
  <Fields v-model="edits" :fields="fields" :problems="filled.problems" />
  <div class="row">
    <button type="button" class="button primary" :disabled="filled.problems.size > 0" @click="send">
      {{ t.cards.submit }}
    </button>
    <button type="button" class="button" @click="emit('decide', { type: 'deny' })">{{ t.cards.decline }}</button>
  </div>
</template>
