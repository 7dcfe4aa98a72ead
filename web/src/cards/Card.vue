<script setup lang="ts">
import Icon from "../ui/Icon.vue";
import type { IconName } from "../ui/icons.ts";
import type { Tone } from "../ui/tone.ts";

defineProps<{ tone: Tone; icon: IconName; title: string; tool?: string; aside?: string }>();
</script>

<template>
  <section class="card" :data-tone="tone" :aria-label="title">
    <header class="row wrap">
      <Icon :name="icon" class="toned" />
      <h2>{{ title }}</h2>
      <code class="tool">{{ tool }}</code>
      <span v-if="aside" class="meta aside">{{ aside }}</span>
    </header>
    <div class="stack body"><slot /></div>
  </section>
</template>

<style scoped>
.card {
  overflow: clip;
  border: 1px solid var(--edge);
  border-radius: var(--radius-lg);
  box-shadow: var(--shadow);
}
header {
  padding: 8px 14px;
  background: var(--wash);
}
h2 {
  flex: none;
}
.aside {
  color: var(--text-2);
}
.body {
  gap: 12px;
  padding: 12px 14px;
}
.body:empty {
  display: none;
}
.tool {
  margin-right: auto;
}
</style>
