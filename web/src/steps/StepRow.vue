<script setup lang="ts">
import { computed, inject } from "vue";
import { isOperator } from "../api/session.ts";
import Task from "../chat/Task.vue";
import { t, worded } from "../i18n/index.ts";
import { links } from "../router.ts";
import type { Chapter, Draft } from "../run/trace.ts";
import IconButton from "../ui/IconButton.vue";
import CallCells from "./CallCells.vue";
import ChildCalls from "./ChildCalls.vue";
import NoteRows from "./NoteRows.vue";
import ReasoningCell from "./ReasoningCell.vue";
import Remark from "./Remark.vue";
import SubagentRun from "./SubagentRun.vue";
import { STEP_ACTIONS } from "./step-actions.ts";

/** `answers`: its text is the run's answer, which is shown below the steps. `main`: it is a step of the open run. */
const { chapter } = defineProps<{
  runId: string;
  chapter: Chapter;
  draft?: Draft;
  answers?: boolean;
  main?: boolean;
  /** In a comparison, the cells that the other run has otherwise. */
  differing?: ReadonlySet<string>;
}>();
const actions = inject(STEP_ACTIONS, undefined);
const step = computed(() => chapter.step);
</script>

<template>
  <section
    class="step"
    tabindex="-1"
    :data-step="main ? chapter.number : undefined"
    :aria-label="t.step.number(chapter.number)"
  >
    <div v-if="chapter.joined.length > 0" class="joined"><Task :input="chapter.joined" /></div>
    <div class="cells">
      <a class="number meta" :href="links.step(runId, chapter.number)" tabindex="-1">{{ chapter.number }}</a>
      <ReasoningCell
        :run-id="runId"
        :chapter="chapter"
        :draft="draft"
        :answers="answers"
        :class="{ differs: differing?.has('reasoning') && !answers }"
      >
        <span v-if="actions && isOperator" class="tools">
          <IconButton icon="code" :label="t.step.request" @click="actions.showRequest(runId, chapter.number)" />
          <IconButton v-if="main" icon="fork" :label="t.step.fork" @click="actions.fork(chapter.number)" />
        </span>
      </ReasoningCell>
      <div class="calls">
        <div v-for="call in step?.calls" :key="call.call.id" class="call">
          <CallCells :differing="differing" :call="call" :chapter="chapter" />
        </div>
        <div v-if="!step?.calls.length" class="call">
          <p class="cell muted">{{ step && (step.fault ? t.step.noAction : t.step.answered) }}</p>
          <div class="cell observation">
            <Remark v-if="step?.fault" tone="bad" :title="t.step.unusable" v-bind="worded('faults', step.fault)" />
            <Remark
              v-if="step?.output && 'problem' in step.output"
              tone="bad"
              :title="t.step.schema"
              :text="step.output.problem"
            />
          </div>
        </div>
      </div>
    </div>
    <template v-for="call in step?.calls" :key="call.call.id">
      <ChildCalls v-if="call.children.length > 0" :call="call" :chapter="chapter" />
      <SubagentRun v-if="call.subagent" :run-id="call.subagent.runId" :call="call" />
    </template>
    <NoteRows :chapter="chapter" />
  </section>
</template>
