<script setup lang="ts">
import { useId } from "vue";
import type { Json } from "../core.ts";
import { t } from "../i18n/index.ts";
import { revealed, textOfValue } from "../text/values.ts";
import { type Edits, type Field, type Filled, textOfField } from "./fields.ts";

defineProps<{ fields: readonly Field[]; problems: Filled["problems"] }>();
const edits = defineModel<Edits>({ required: true });
const id = useId();

function edit({ name }: Field, { target }: Event): void {
  edits.value = { ...edits.value, [name]: (target as HTMLTextAreaElement).value };
}

function wordsOf(choice: Json): string {
  return typeof choice === "boolean" ? t.value.form[choice ? "yes" : "no"] : revealed(textOfValue(choice, 0));
}
</script>

<template>
  <div class="stack">
    <div v-for="(field, index) in fields" :key="field.name" class="field">
      <div class="row">
        <label :for="`${id}-${index}`" class="mono fixed">{{ revealed(field.name) }}</label>
        <span v-if="!field.required && field.value === undefined" class="meta fixed">{{ t.common.optional }}</span>
        <span class="meta truncate" :title="field.description">{{ field.description }}</span>
      </div>
      <select
        v-if="field.choices"
        :id="`${id}-${index}`"
        class="input"
        :value="textOfField(field, edits)"
        @change="edit(field, $event)"
      >
        <option value="">–</option>
        <option v-for="choice in field.choices" :key="JSON.stringify(choice)" :value="JSON.stringify(choice)">
          {{ wordsOf(choice) }}
        </option>
      </select>
      <textarea
        v-else
        :id="`${id}-${index}`"
        class="input mono"
        spellcheck="false"
        :rows="Math.min(12, textOfField(field, edits).split('\n').length)"
        :placeholder="field.default === undefined && field.kind === 'json' ? 'JSON' : textOfValue(field.default, 0)"
        :aria-invalid="problems.has(field.name)"
        :value="textOfField(field, edits)"
        @input="edit(field, $event)"
      />
      <p v-if="problems.has(field.name) && field.name in edits" role="alert" class="toned" data-tone="bad">
        {{ t.form[problems.get(field.name) ?? "missing"] }}
      </p>
    </div>
  </div>
</template>

<style scoped>
textarea.input {
  min-height: 28px;
  max-height: 50vh;
  padding-block: 4px;
}
select {
  justify-self: start;
}
</style>
