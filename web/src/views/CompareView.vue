<script setup lang="ts">
import { computed, reactive } from "vue";
import { isOperator } from "../api/session.ts";
import Answer from "../chat/Answer.vue";
import { align } from "../compare/align.ts";
import Changes from "../compare/Changes.vue";
import Side from "../compare/Side.vue";
import { t, worded } from "../i18n/index.ts";
import { links } from "../router.ts";
import { figuresOf } from "../run/figures.ts";
import { stepsOf } from "../run/trace.ts";
import { useRun } from "../run/use-run.ts";
import TopBar from "../shell/TopBar.vue";
import { shortId } from "../text/values.ts";
import { inBlocks } from "../ui/blocks.ts";
import Icon from "../ui/Icon.vue";
import StatusMark from "../ui/StatusMark.vue";
import Unloaded from "../ui/Unloaded.vue";

const { left, right } = defineProps<{ left: string; right: string }>();
const runs = { left: useRun(() => left), right: useRun(() => right) };
const sides = computed(() =>
  (["left", "right"] as const).flatMap((name) => {
    const { trace, feed } = runs[name];
    return trace.value ? [{ name, trace: trace.value, feed: feed.value, figures: figuresOf(trace.value) }] : [];
  }),
);
const stretches = computed(() =>
  align(stepsOf(runs.left.trace.value?.chapters), stepsOf(runs.right.trace.value?.chapters)),
);
const firstDifferent = computed(() => stretches.value.find(({ same }) => !same));
const opened = reactive(new Set<number>());

function retry(): void {
  for (const run of Object.values(runs)) void run.retry();
}
</script>

<template>
  <TopBar :title="t.compare.title">
    <a class="button" :href="links.compare(right, left)"><Icon name="swap" />{{ t.compare.swap }}</a>
  </TopBar>
  <div v-if="sides.length === 2" class="scroll">
    <div class="column">
      <div class="box">
        <!-- A user is sent no instructions, so to them all would look the same. -->
        <Changes v-if="isOperator && sides[0] && sides[1]" :left="sides[0].trace" :right="sides[1].trace" />
        <div class="pair">
          <div v-for="{ name, trace, figures } in sides" :key="name" class="stack head">
            <div class="row">
              <StatusMark :status="trace.summary.status" worded />
              <a class="link mono" :href="links.run(trace.summary.runId)">{{ shortId(trace.summary.runId) }}</a>
              <span v-if="trace.summary.forkedFrom" class="tag" data-tone="model"
                >{{ t.run.forkOf }} {{ shortId(trace.summary.forkedFrom) }}</span
              >
            </div>
            <h2 class="truncate"><a :href="links.run(trace.summary.runId)">{{ trace.summary.task }}</a></h2>
            <dl>
              <template v-for="(figure, key) in figures" :key="key">
                <dt class="muted">{{ t.run[key] }}</dt>
                <dd :class="{ muted: sides[0]?.figures[key] === sides[1]?.figures[key] }">{{ figure }}</dd>
              </template>
            </dl>
          </div>
        </div>
        <p class="band label">{{ t.run.answer }}</p>
        <div class="pair">
          <div v-for="{ name, trace } in sides" :key="name" class="head">
            <Answer :trace="trace" />
            <p v-if="trace.summary.reason" class="muted">{{ worded("reasons", trace.summary.reason).text }}</p>
          </div>
        </div>
        <template v-for="(stretch, index) in stretches" :key="index">
          <button
            v-if="stretch.same"
            type="button"
            class="band row meta"
            :aria-expanded="opened.has(index)"
            @click="opened.delete(index) || opened.add(index)"
          >
            <Icon name="chevron" :size="12" />{{ t.compare.same(stretch.pairs.length) }}
          </button>
          <p v-else-if="stretch === firstDifferent" class="band row toned" data-tone="model">
            <Icon name="fork" :size="12" />{{ t.compare.diverges }}
          </p>
          <template v-if="!stretch.same || opened.has(index)">
            <div
              v-for="(block, number) in inBlocks(stretch.pairs)"
              :key="number"
              class="block"
              :style="{ '--rows': block.length }"
            >
              <div v-for="pair in block" :key="pair.number" class="pair">
                <Side
                  v-for="{ name, trace, feed } in sides"
                  :key="name"
                  :feed="feed"
                  :trace="trace"
                  :chapter="pair[name]"
                  :differing="pair.differing"
                />
              </div>
            </div>
          </template>
        </template>
      </div>
    </div>
  </div>
  <Unloaded v-else :error="runs.left.error.value ?? runs.right.error.value" :missing="t.run.missing" @retry="retry" />
</template>

<style scoped>
.column {
  --measure: 1500px;

  padding-block: 20px;
}
.pair {
  display: grid;
  grid-template-columns: 1fr 1fr;
}
.pair > :last-child {
  border-left: 1px solid var(--line);
}
.box > * + *,
.block > * + * {
  border-top: 1px solid var(--line);
}
.block {
  --row: 220px;
}
.head {
  padding: 14px 16px;
}
h2 {
  font-size: var(--lg);
  font-weight: 500;
}
dl {
  display: grid;
  grid-template-columns: auto 1fr;
  gap: 2px 24px;
  font-variant-numeric: tabular-nums;
}
.band {
  width: 100%;
  padding: 6px 14px;
  background: var(--sunken);
  font-size: var(--sm);
}
.band.toned {
  background: var(--wash);
  font-weight: 500;
}
[aria-expanded="true"] .icon {
  rotate: 90deg;
}
/* One above the other, told apart by the colour of their edge. */
@media (max-width: 680px) {
  .pair {
    grid-template-columns: 1fr;
  }
  .pair > :first-child {
    border-left: 3px solid var(--line-strong);
  }
  .pair > :last-child {
    border-top: 1px solid var(--line);
    border-left: 3px solid var(--model);
  }
}
</style>
