<script setup lang="ts">
import { onUnmounted, shallowRef } from "vue";
import { reports } from "../api/reports.ts";
import { useAction } from "../api/use-request.ts";
import { t } from "../i18n/index.ts";
import { shortId } from "../text/values.ts";
import CopyButton from "../ui/CopyButton.vue";
import Excerpt from "../ui/Excerpt.vue";
import Icon from "../ui/Icon.vue";
import Modal from "../ui/Modal.vue";
import Problem from "../ui/Problem.vue";

const { runId } = defineProps<{ runId: string }>();
const made = shallowRef<{ readonly yaml: string; readonly url: string; readonly name: string }>();
const { busy, error, attempt } = useAction();

function make(): Promise<void> {
  return attempt(async () => {
    const { yaml } = await reports.evalCase(runId);
    const url = URL.createObjectURL(new Blob([yaml], { type: "application/yaml" }));
    made.value = { yaml, url, name: `case-${shortId(runId)}.yaml` };
  });
}

function close(): void {
  if (made.value) URL.revokeObjectURL(made.value.url);
  made.value = undefined;
}
onUnmounted(close);
</script>

<template>
  <button type="button" class="button" :disabled="busy" @click="make">
    <Icon name="check" />{{ t.evals.makeCase }}
  </button>
  <Problem :error="error" />
  <Modal v-if="made" drawer :title="t.evals.makeCase" @close="close">
    <template #actions>
      <CopyButton :text="() => made?.yaml ?? ''" />
      <a class="button" :href="made.url" :download="made.name">{{ t.evals.download }}</a>
    </template>
    <div class="stack">
      <p>{{ t.evals.caseLead }}</p>
      <code class="mono">glassloop eval {{ made.name }} --agent agent.ts</code>
      <Excerpt class="mono well" :text="made.yaml" :chars="20_000" :lines="400" />
    </div>
  </Modal>
</template>
