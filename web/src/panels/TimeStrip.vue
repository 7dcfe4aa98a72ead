<script setup lang="ts">
import { computed, ref } from "vue";
import { type Chain, toArray } from "../core.ts";
import { duration } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import { links } from "../router.ts";
import { type Span, spansOf } from "../run/spans.ts";
import type { Chapter } from "../run/trace.ts";
import { toneOfSpan } from "./span-tone.ts";

/** The whole run at a glance: the model above, tools below. A click goes to the step. */
const { runId, chapters, totalMs } = defineProps<{ runId: string; chapters: Chain<Chapter>; totalMs: number }>();
const WIDTH = 400;
const spans = computed(() => toArray(chapters).flatMap(spansOf));
const pointed = ref<Span>();

/** One path for each colour, however many steps there are. */
const paths = computed(() => {
  const scale = WIDTH / Math.max(1, totalMs);
  const byTone: Record<string, string> = {};
  for (const span of spans.value) {
    const tone = toneOfSpan(span);
    const width = Math.max(Math.min(1.5, WIDTH / spans.value.length), (span.end - span.start) * scale - 1).toFixed(2);
    const [top, height] = span.kind === "wait" ? [0, 14] : [span.kind === "tool" ? 8 : 0, 6];
    byTone[tone] = `${byTone[tone] ?? ""}M${(span.start * scale).toFixed(2)} ${top}h${width}v${height}h-${width}z`;
  }
  return byTone;
});

function point({ clientX, currentTarget }: MouseEvent): void {
  const { left, width } = (currentTarget as Element).getBoundingClientRect();
  const at = ((clientX - left) / width) * totalMs;
  pointed.value = spans.value.findLast(({ start, kind }) => start <= at && kind !== "wait") ?? spans.value[0];
}
</script>

<template>
  <a
    class="strip"
    :href="links.step(runId, pointed?.step ?? 1)"
    tabindex="-1"
    :title="pointed && `${t.step.number(pointed.step)} · ${pointed.name} · ${duration(pointed.ms)}`"
    @pointermove="point"
    @pointerdown="point"
  >
    <svg :viewBox="`0 0 ${WIDTH + 2} 14`" preserveAspectRatio="none" aria-hidden="true">
      <path class="track" :d="`M0 0h${WIDTH + 2}v6H0zM0 8h${WIDTH + 2}v6H0z`" />
      <path v-for="(path, tone) in paths" :key="tone" :d="path" :data-tone="tone" />
    </svg>
    <span class="unseen">{{ t.step.number(pointed?.step ?? 1) }}</span>
  </a>
</template>

<style scoped>
.strip {
  flex: 0 1 400px;
  padding-block: 8px;
}
svg {
  display: block;
  width: 100%;
  height: 14px;
  border-radius: 2px;
}
path {
  fill: color-mix(in srgb, var(--tone) 78%, var(--canvas));
}
.track {
  fill: var(--hover);
}
</style>
