<script setup lang="ts">
import { computed } from "vue";
import { type Chain, toArray } from "../core.ts";
import { t } from "../i18n/index.ts";
import { answeringStep, type Chapter, type Trace } from "../run/trace.ts";
import { inBlocks } from "../ui/blocks.ts";
import NoteRows from "./NoteRows.vue";
import StepRow from "./StepRow.vue";

const { trace } = defineProps<{ trace: Trace; main?: boolean }>();
const chain = computed((): Chain<Chapter> => trace.chapters);
const chapters = computed(() => toArray(chain.value));
const blocks = computed(() => inBlocks(chapters.value.slice(1)));
const run = computed(() => trace.thread.run);
const answering = computed(() => answeringStep(trace));
</script>

<template>
  <div class="steps box" :class="{ main }">
    <div v-if="main" class="cells heads label" aria-hidden="true">
      <span />
      <span class="cell">{{ t.step.reasoning }}</span>
      <div class="call">
        <span class="cell">{{ t.step.action }}</span><span class="cell">{{ t.step.observation }}</span>
      </div>
    </div>
    <NoteRows v-if="chapters[0]" :chapter="chapters[0]" />
    <!-- Only the last step ever changes, so a streamed token draws one block again. -->
    <div
      v-for="(block, index) in blocks"
      :key="index"
      v-memo="[block.at(-1), index === blocks.length - 1 && trace]"
      class="block"
      :style="{ '--rows': block.length }"
    >
      <StepRow
        v-for="chapter in block"
        :key="chapter.number"
        :run-id="run.runId"
        :chapter="chapter"
        :draft="chapter.number === run.asking?.number ? trace.draft : undefined"
        :answers="chapter.number === answering"
        :main="main"
      />
    </div>
  </div>
</template>
