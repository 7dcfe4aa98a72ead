<script setup lang="ts">
import { computed } from "vue";
import { isOperator } from "../api/session.ts";
import type { CallState } from "../core.ts";
import { count, duration } from "../i18n/format.ts";
import { named, t, worded } from "../i18n/index.ts";
import { type Chapter, eventsOf } from "../run/trace.ts";
import { revealed, withMasks } from "../text/values.ts";
import Icon from "../ui/Icon.vue";
import Value from "../ui/Value.vue";
import Attachment from "./Attachment.vue";
import { markOf, resultOf, statusOf } from "./calls.ts";
import Progress from "./Progress.vue";
import Remark from "./Remark.vue";

const { call, chapter } = defineProps<{ call: CallState; chapter: Chapter; differing?: ReadonlySet<string> }>();
const events = computed(() => eventsOf(chapter).filter((event) => "callId" in event && event.callId === call.call.id));
const finished = computed(() => events.value.find((event) => event.type === "tool.finished"));
const decidedBy = computed(() => events.value.findLast((event) => event.type === "decision.made")?.by);
const rule = computed(() => events.value.find((event) => event.type === "approval.granted")?.rule);
const progress = computed(() => (call.result ? undefined : chapter.progress?.[call.call.id]));
const setbacks = computed(() => events.value.filter((event) => event.type === "tool.retried"));
const replaced = computed(() => events.value.find((event) => event.type === "tool.replaced"));
const redactions = computed(() => Object.values(finished.value?.redacted ?? {}).reduce((sum, each) => sum + each, 0));
const observation = computed(() => call.result?.observation);
/** A user is sent no arguments: only what they were asked. */
const asked = computed(() => {
  const event = events.value.findLast((each) => each.type === "approval.requested" || each.type === "question.asked");
  if (event?.type !== "approval.requested") return event?.question;
  return !call.edited && event.input && withMasks(event.input, event.masked);
});
const input = computed(() => (Object.keys(call.input).length > 0 ? call.input : !isOperator.value && asked.value));
const result = computed(() => resultOf(call));
const failure = computed(() => {
  if (!observation.value || observation.value.ok) return undefined;
  const { code, error, hint } = observation.value;
  const reason = call.settledBy?.type === "deny" ? call.settledBy.reason : undefined;
  const words = worded("failures", { code, message: revealed(error), facts: { reason: revealed(reason ?? "") } });
  // The hint is worded for the model, so it goes with the sentence that was translated.
  const recorded = words.recorded && [words.recorded, revealed(hint ?? "")].join("\n").trim();
  return { title: named(t.value.step.failures, code), text: words.text, recorded };
});
</script>

<template>
  <div class="cell action" :class="{ differs: differing?.has(`action ${call.call.id}`) }">
    <div class="row wrap">
      <code class="toned name" data-tone="tool">{{ revealed(call.tool) }}</code>
      <span v-if="rule !== undefined" class="tag" data-tone="good">{{ t.step.byRule }} <code>{{ rule }}</code></span>
      <span v-else-if="call.approved" class="tag" data-tone="good" :title="decidedBy">{{ t.step.approved }}</span>
      <span v-if="call.edited" class="tag" data-tone="wait" :title="JSON.stringify(call.call.input)">{{
        t.step.edited
      }}</span>
    </div>
    <Value v-if="input" :value="input" />
    <Remark v-if="replaced" tone="wait" :title="t.step.insteadOf(call.call.tool)" :text="replaced.error" />
  </div>
  <div class="cell observation" :class="{ differs: differing?.has(`observation ${call.call.id}`) }">
    <template v-if="call.result && observation">
      <Remark v-if="failure" tone="bad" v-bind="failure" />
      <p v-else-if="result === undefined" class="row toned" data-tone="good">
        <Icon name="completed" />{{ t.step.calls.done }}
      </p>
      <p v-else-if="result === ''" class="muted">{{ t.step.empty }}</p>
      <Value v-else :value="result" />
      <Attachment
        v-for="(file, index) in observation.ok && finished ? observation.attachments : []"
        :key="index"
        :run-id="finished?.runId ?? ''"
        :call-id="call.call.id"
        :index="index"
        :file="file"
      />
      <Remark
        v-if="observation.hint && !failure?.recorded"
        tone="plain"
        :title="t.step.hint"
        :text="observation.hint"
      />
      <Remark
        v-if="finished?.flagged?.length"
        tone="taint"
        :title="t.step.flagged"
        :text="revealed(finished.flagged.join('\n'))"
      />
    </template>
    <p v-else class="row toned" :data-tone="markOf(call).tone">
      <Icon :name="markOf(call).icon" />{{ statusOf(call) }}
    </p>
    <Progress v-if="progress !== undefined" :data="progress" />
    <Remark
      v-if="setbacks.length > 0 && !call.result"
      tone="wait"
      :title="t.step.retried(setbacks.length)"
      :text="setbacks.map(({ error }) => error).join('\n')"
    />
    <div v-if="call.result" class="row wrap">
      <span v-if="call.startedAt && call.finishedAt" class="meta">{{
        duration(call.finishedAt - call.startedAt)
      }}</span>
      <span v-if="call.result.untrusted" class="row meta untrusted"
        ><Icon name="shield" :size="12" class="toned" data-tone="taint" />{{ t.step.untrusted }}</span
      >
      <span
        v-if="setbacks.length > 0"
        class="tag"
        data-tone="wait"
        :title="setbacks.map(({ error }) => error).join('\n')"
        >{{
          t.step.retried(setbacks.length)
        }}</span
      >
      <span v-if="call.result.rehearsed" class="tag" data-tone="plain">{{ t.step.rehearsed }}</span>
      <span v-if="redactions > 0" class="tag" data-tone="plain">{{ t.step.redacted(redactions) }}</span>
      <span v-if="call.result.shownChars !== undefined" class="tag" data-tone="wait">{{
        t.step.shortened(count(call.result.shownChars))
      }}</span>
    </div>
  </div>
</template>

<style scoped>
.name {
  font-weight: 600;
  line-height: 20px;
}
.untrusted {
  gap: 3px;
}
</style>
