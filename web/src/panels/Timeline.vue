<script setup lang="ts">
import { computed } from "vue";
import { type Chain, toArray } from "../core.ts";
import { duration, percent } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import { links } from "../router.ts";
import { type Span, type SpanKind, spansOf, timeIn } from "../run/spans.ts";
import type { Chapter } from "../run/trace.ts";
import Blank from "../ui/Blank.vue";
import { inBlocks } from "../ui/blocks.ts";
import { SPAN_TONES, toneOfSpan } from "./span-tone.ts";

const { chapters, totalMs } = defineProps<{ runId: string; chapters: Chain<Chapter>; totalMs: number }>();
const QUARTERS = [0, 0.25, 0.5, 0.75];
const spans = computed(() => toArray(chapters).flatMap(spansOf));
const rows = computed(() =>
  spans.value.map((span, index, all) => ({ span, first: span.step !== all[index - 1]?.step })),
);
const totals = computed(() =>
  (Object.keys(SPAN_TONES) as SpanKind[])
    .map((kind) => ({ kind, ms: timeIn(spans.value, kind) }))
    .filter(({ ms }) => ms > 0),
);

function share(ms: number, of: number = totalMs): string {
  return `${Math.min(100, (100 * ms) / Math.max(1, of))}%`;
}

function titleOf({ firstTokenMs }: Span): string | undefined {
  return firstTokenMs === undefined ? undefined : `${t.value.timeline.firstToken}: ${duration(firstTokenMs)}`;
}
</script>

<template>
  <div class="scroll">
    <Blank v-if="spans.length === 0" icon="waiting" :title="t.timeline.empty" />
    <div v-else class="column stack">
      <ul class="row wrap legend">
        <li v-for="{ kind, ms } in totals" :key="kind" class="row" :data-tone="SPAN_TONES[kind]">
          <i />{{ t.timeline[kind]
          }}<span class="meta"
            >{{ duration(ms) }}<template v-if="kind !== 'wait'"> · {{ percent(ms, totalMs) }}</template></span
          >
        </li>
        <li class="row meta early" data-tone="model"><i />{{ t.timeline.firstToken }}</li>
      </ul>
      <div class="box">
        <div class="span axis meta" aria-hidden="true">
          <div class="lane">
            <span v-for="quarter in QUARTERS" :key="quarter">{{ duration(totalMs * quarter) }}</span>
          </div>
        </div>
        <div v-for="(block, number) in inBlocks(rows)" :key="number" class="block" :style="{ '--rows': block.length }">
          <a
            v-for="({ span, first }, index) in block"
            :key="index"
            class="span"
            :class="{ first }"
            :href="links.step(runId, span.step)"
            :data-tone="toneOfSpan(span)"
            :title="titleOf(span)"
          >
            <span class="meta number">{{ span.step || "" }}</span>
            <span class="truncate" :class="span.kind === 'tool' ? 'mono' : 'muted'">{{
              span.name || t.timeline[span.kind]
            }}</span>
            <span class="meta time">{{ duration(span.ms) }}</span>
            <span class="lane"
              ><span
                class="fill"
                :style="{
                  left: share(span.start),
                  width: share(span.end - span.start),
                  '--early': share(span.firstTokenMs ?? 0, span.ms),
                }"
              /></span
            >
          </a>
        </div>
      </div>
    </div>
  </div>
</template>

<style scoped>
.column {
  --row: 28px;
  gap: 14px;
  padding-block: 20px;
}
.legend {
  column-gap: 24px;
}
i {
  width: 8px;
  height: 8px;
  border-radius: 2px;
  background: var(--tone);
}
.early {
  margin-left: auto;
}
.early i {
  background: var(--edge);
}
.span {
  display: grid;
  grid-template-columns: 40px minmax(80px, 20%) 72px 1fr;
  align-items: center;
  height: var(--row);
  padding-right: 14px;
}
a.span:hover {
  background: var(--hover);
}
.first {
  border-top: 1px solid var(--line);
}
.number {
  text-align: center;
  visibility: hidden;
}
.first .number {
  visibility: visible;
}
.time {
  padding-right: 14px;
  text-align: right;
  white-space: nowrap;
}
.lane {
  position: relative;
  height: 100%;
  background: linear-gradient(90deg, var(--line) 1px, transparent 0) 0 0 / 25% 100%;
}
.fill {
  position: absolute;
  top: 9px;
  min-width: 2px;
  height: 10px;
  border-radius: 2px;
  background: linear-gradient(90deg, var(--edge) var(--early), var(--tone) 0);
}
.axis {
  position: sticky;
  top: 0;
  z-index: 1;
  background: var(--sunken);
}
.axis .lane {
  display: grid;
  grid-column: 4;
  grid-template-columns: repeat(4, 1fr);
  align-items: center;
}
.axis span {
  padding-left: 6px;
  white-space: nowrap;
}
@media (max-width: 760px) {
  .span {
    grid-template-columns: 32px 108px 68px 1fr;
  }
  .axis span:nth-child(even) {
    visibility: hidden;
  }
  .early {
    margin-left: 0;
  }
}
</style>
