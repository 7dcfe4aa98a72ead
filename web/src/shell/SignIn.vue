<script setup lang="ts">
import { ref } from "vue";
import { token } from "../api/http.ts";
import { openSession } from "../api/session.ts";
import { useAction } from "../api/use-request.ts";
import { t } from "../i18n/index.ts";

import Problem from "../ui/Problem.vue";
import { vFocus } from "../ui/typing.ts";
import Preferences from "./Preferences.vue";

const typed = ref("");
const { busy, error, attempt } = useAction();

async function signIn(): Promise<void> {
  token.value = typed.value.trim();
  await attempt(openSession);
  if (error.value) token.value = "";
}
</script>

<template>
  <main>
    <form class="stack box" @submit.prevent="signIn">
      <img src="../icon.svg" alt="" width="32" height="32">
      <div>
        <h1>{{ t.signIn.title }}</h1>
        <p class="muted">{{ t.signIn.lead }}</p>
      </div>
      <label class="field">
        <span class="label">{{ t.signIn.field }}</span>
        <input
          v-model="typed"
          v-focus
          class="input"
          type="password"
          autocomplete="current-password"
          required
          pattern="[ -~]+"
        >
      </label>
      <p v-if="error?.code === 'unauthorized'" role="alert" class="toned" data-tone="bad">{{ t.signIn.refused }}</p>
      <Problem v-else :error="error" />
      <button type="submit" class="button primary" :disabled="busy">{{ t.signIn.title }}</button>
      <p class="meta">{{ t.signIn.kept }}</p>
    </form>
    <div class="row"><Preferences /></div>
  </main>
</template>

<style scoped>
main {
  display: grid;
  place-content: center;
  justify-items: center;
  gap: 12px;
  height: 100%;
  padding: 16px;
  background: var(--sunken);
}
form {
  gap: 16px;
  width: 380px;
  max-width: 100%;
  padding: 28px;
  box-shadow: var(--shadow);
}
h1 {
  font-size: var(--xl);
  letter-spacing: -0.015em;
}
.input,
.primary {
  height: 34px;
}
</style>
