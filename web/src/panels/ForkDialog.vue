<script setup lang="ts">
import { computed, reactive, toRefs, watch } from "vue";
import { client } from "../api/http.ts";
import { session } from "../api/session.ts";
import { useAction } from "../api/use-request.ts";
import { toArray } from "../core.ts";
import { useDraft } from "../drafts.ts";
import { t } from "../i18n/index.ts";
import { go, links } from "../router.ts";
import type { Trace } from "../run/trace.ts";
import { textOfValue, valueOfText } from "../text/values.ts";
import Modal from "../ui/Modal.vue";
import Problem from "../ui/Problem.vue";

/** `from` is the step that was picked, if one was. */
const { trace, from } = defineProps<{ trace: Trace; from?: number }>();
const { busy, error, attempt } = useAction();
const own = { model: trace.thread.config?.models[0]?.id ?? "", instructions: trace.thread.config?.instructions ?? "" };
const blank = { ...own, step: trace.chapters?.last.number || 1, callId: "", result: "" };
const draft = useDraft<typeof blank>(`fork ${trace.summary.runId}`);
const form = reactive({ ...blank, ...draft.value, ...(from && { step: from }) });
const { step, model, instructions, callId, result } = toRefs(form);
watch(form, () => {
  draft.value = { ...form };
});

const editable = computed(() =>
  toArray(trace.chapters)
    .flatMap((chapter) => chapter.step ?? [])
    .filter(({ number }) => number <= step.value)
    .flatMap(({ calls }) => calls.filter((call) => call.result))
    .reverse(),
);
const edited = computed(() => editable.value.find(({ call }) => call.id === callId.value));
const before = computed(() => {
  const observation = edited.value?.result?.observation;
  return observation?.ok ? observation.data : undefined;
});
watch(callId, () => {
  result.value = textOfValue(before.value);
});

function fork(): Promise<void> {
  const data = typeof before.value === "string" ? result.value : valueOfText(result.value);
  return attempt(async () => {
    const { runId } = await client.fork(trace.summary.runId, {
      step: step.value,
      model: model.value.trim() === own.model ? undefined : model.value.trim() || undefined,
      instructions: instructions.value === own.instructions ? undefined : instructions.value,
      observation: edited.value && { callId: callId.value, data },
    });
    draft.value = undefined;
    go(links.run(runId));
  });
}
</script>

<template>
  <Modal :title="t.fork.title">
    <form class="stack" @submit.prevent="fork">
      <p class="muted">{{ t.fork.lead }}</p>
      <div class="row">
        <label class="field step"
          ><span class="label">{{ t.fork.step }}</span><input
            v-model.number="step"
            class="input"
            type="number"
            required
            min="1"
            :max="trace.chapters?.last.number"
          ></label
        >
        <label class="field grow"
          ><span class="label">{{ t.fork.model }}</span><input
            v-model="model"
            class="input"
            list="models"
            spellcheck="false"
            placeholder="provider/name"
          ></label
        >
        <datalist id="models"><option v-for="id in session?.agent.models" :key="id" :value="id" /></datalist>
      </div>
      <label class="field"
        ><span class="label">{{ t.fork.instructions }}</span><textarea v-model="instructions" class="input" /></label
      >
      <label v-if="editable.length > 0" class="field">
        <span class="label">{{ t.fork.observation }}</span>
        <select v-model="callId" class="input">
          <option value="">{{ t.fork.none }}</option>
          <option v-for="{ call, tool, input } in editable" :key="call.id" :value="call.id">
            {{ call.id }} {{ tool }} {{ textOfValue(input, 0).slice(0, 48) }}
          </option>
        </select>
      </label>
      <label v-if="edited" class="field"
        ><span class="label">{{ t.fork.result }}</span><textarea
          v-model="result"
          class="input mono"
          spellcheck="false"
        /></label
      >
      <p v-if="callId.startsWith(`${step}.`)" class="meta">{{ t.fork.kept }}</p>
      <Problem :error="error" />
      <button type="submit" class="button primary" :disabled="busy">{{ t.fork.start }}</button>
    </form>
  </Modal>
</template>

<style scoped>
form {
  gap: 14px;
}
.step {
  width: 96px;
}
.primary {
  align-self: end;
}
</style>
