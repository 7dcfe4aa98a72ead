<script setup lang="ts">
import { isOperator, session, signOut } from "../api/session.ts";
import { t } from "../i18n/index.ts";
import { links, route } from "../router.ts";
import Icon from "../ui/Icon.vue";
import IconButton from "../ui/IconButton.vue";
import Preferences from "./Preferences.vue";
import RunList from "./RunList.vue";
import { helpOpen, menuOpen } from "./state.ts";

const REPORTS = { usage: "chart", findings: "warning", evals: "check" } as const;
</script>

<template>
  <aside>
    <div class="row brand">
      <img src="../icon.svg" alt="" width="20" height="20"><b class="fixed">glassloop</b>
      <span v-if="session?.agent.name !== 'glassloop'" class="muted truncate">{{ session?.agent.name }}</span>
    </div>
    <nav>
      <a
        class="row"
        :href="links.home"
        :aria-current="route.view === 'new' ? 'page' : undefined"
        @click="menuOpen = false"
      >
        <Icon name="plus" /><span class="grow">{{ t.shell.newChat }}</span>
      </a>
      <a
        class="row"
        :href="links.memories"
        :aria-current="route.view === 'memories' ? 'page' : undefined"
        @click="menuOpen = false"
      >
        <Icon name="memory" />{{ t.shell.memories }}
      </a>
      <a
        v-for="(icon, view) in isOperator ? REPORTS : undefined"
        :key="view"
        class="row"
        :href="links[view]"
        :aria-current="route.view === view ? 'page' : undefined"
        @click="menuOpen = false"
      >
        <Icon :name="icon" />{{ t[view].title }}
      </a>
    </nav>
    <RunList :current="route.view === 'run' ? route.runId : undefined" :link="links.run" />
    <footer class="row">
      <Preferences />
      <IconButton icon="keyboard" :label="t.shell.shortcuts" @click="helpOpen = true" />
      <template v-if="session?.me.auth">
        <span class="meta truncate grow user" :title="session.me.role">{{ session.me.userId }}</span>
        <IconButton icon="leave" :label="t.shell.signOut" @click="signOut" />
      </template>
    </footer>
  </aside>
</template>

<style scoped>
aside {
  display: flex;
  flex-direction: column;
  border-right: 1px solid var(--line);
  background: var(--sunken);
}
.brand {
  flex: none;
  height: 48px;
  padding: 0 13px;
}
.brand b {
  font-size: var(--lg);
  font-weight: 600;
  letter-spacing: -0.01em;
}
nav {
  padding: 0 8px 12px;
}
nav a {
  height: 30px;
  padding: 0 8px;
  border-radius: var(--radius);
  color: var(--text-2);
  font-weight: 500;
}
nav a:hover {
  background: var(--hover);
}
nav a[aria-current] {
  background: var(--active);
  color: var(--text);
}
footer {
  gap: 2px;
  padding: 6px 8px;
  border-top: 1px solid var(--line);
}
.user {
  text-align: right;
}
.runs {
  padding-inline: 8px;
}
</style>
