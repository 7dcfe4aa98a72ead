<script setup lang="ts">
import type { AgentInfo } from "../api/shapes.ts";
import Composer from "../chat/Composer.vue";
import { t } from "../i18n/index.ts";
import TopBar from "../shell/TopBar.vue";

defineProps<{ agent: AgentInfo }>();
</script>

<template>
  <TopBar :title="t.shell.newChat"><code class="muted truncate">{{ agent.models.join(", ") }}</code></TopBar>
  <div class="scroll">
    <div class="column stack">
      <div>
        <h2>{{ t.chat.title }}</h2>
        <p class="muted lead">{{ t.chat.lead }}</p>
      </div>
      <Composer />
      <section :aria-label="t.chat.tools">
        <h3 class="label">{{ agent.tools.length > 0 ? t.chat.tools : t.chat.noTools }}</h3>
        <ul>
          <li v-for="tool in agent.tools" :key="tool.name">
            <code>{{ tool.name }}</code>
            <span class="muted truncate" :title="tool.description">{{ tool.description }}</span>
            <span class="tag" :data-tone="tool.effect === 'write' ? 'wait' : 'plain'">{{
              t.chat.effects[tool.effect]
            }}</span>
          </li>
        </ul>
      </section>
    </div>
  </div>
</template>

<style scoped>
.column {
  --measure: 720px;
  --composer-height: 72px;
  gap: 20px;
  padding-block: 14vh 40px;
}
h2 {
  font-size: var(--xl);
  letter-spacing: -0.015em;
}
.lead {
  font-size: var(--lg);
}
h3 {
  padding-block: 12px 6px;
}
ul {
  display: grid;
  grid-template-columns: auto 1fr auto;
  column-gap: 16px;
}
li {
  display: grid;
  grid-column: 1 / -1;
  grid-template-columns: subgrid;
  align-items: center;
  padding-block: 7px;
  border-top: 1px solid var(--line);
}
.tag {
  justify-self: end;
}
</style>
