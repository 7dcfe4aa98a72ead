<script setup lang="ts">
import { useTemplateRef, watch } from "vue";
import { signInNeeded } from "./api/http.ts";
import { openSession, session } from "./api/session.ts";
import { useLoaded } from "./api/use-request.ts";
import { t } from "./i18n/index.ts";
import { route } from "./router.ts";
import Shortcuts from "./shell/Shortcuts.vue";
import Sidebar from "./shell/Sidebar.vue";
import SignIn from "./shell/SignIn.vue";
import { menuOpen } from "./shell/state.ts";
import Unloaded from "./ui/Unloaded.vue";
import CompareView from "./views/CompareView.vue";
import EvalsView from "./views/EvalsView.vue";
import FindingsView from "./views/FindingsView.vue";
import MemoriesView from "./views/MemoriesView.vue";
import NewChat from "./views/NewChat.vue";
import RunView from "./views/RunView.vue";
import UsageView from "./views/UsageView.vue";

const { error, reload } = useLoaded(() => undefined, openSession);
const main = useTemplateRef("main");
watch(route, () => {
  menuOpen.value = false;
});
</script>

<template>
  <SignIn v-if="signInNeeded" />
  <div v-else-if="session" class="app" :class="{ 'menu-open': menuOpen }">
    <button type="button" class="button skip" @click="main?.focus()">{{ t.shell.skip }}</button>
    <Sidebar class="sidebar" />
    <button type="button" class="shade" tabindex="-1" aria-hidden="true" @click="menuOpen = false" />
    <main ref="main" class="view" tabindex="-1">
      <RunView v-if="route.view === 'run'" :run-id="route.runId" :tab="route.tab" :step="route.step" />
      <CompareView v-else-if="route.view === 'compare'" :left="route.left" :right="route.right" />
      <MemoriesView v-else-if="route.view === 'memories'" />
      <UsageView v-else-if="route.view === 'usage'" />
      <FindingsView v-else-if="route.view === 'findings'" />
      <EvalsView v-else-if="route.view === 'evals'" />
      <NewChat v-else :agent="session.agent" />
    </main>
    <Shortcuts />
  </div>
  <main v-else class="app"><Unloaded :error="error" @retry="reload" /></main>
</template>

<style scoped>
.app {
  display: flex;
  height: 100%;
}
.sidebar {
  flex: none;
  width: 264px;
}
main {
  outline: 0;
}
.skip {
  position: fixed;
  top: 10px;
  left: 10px;
  z-index: 5;
}
.skip:not(:focus) {
  translate: 0 -60px;
}
.shade {
  display: none;
}
@media (max-width: 900px) {
  .sidebar {
    position: fixed;
    inset: 0 auto 0 0;
    z-index: 4;
    width: 296px;
    box-shadow: var(--shadow-high);
  }
  .app:not(.menu-open) .sidebar {
    display: none;
  }
  .menu-open .shade {
    position: fixed;
    inset: 0;
    z-index: 3;
    display: block;
    background: #00000059;
  }
}
</style>
