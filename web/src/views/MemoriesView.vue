<script setup lang="ts">
import { ref } from "vue";
import { api } from "../api/routes.ts";
import { isOperator, session } from "../api/session.ts";
import { useAction, useLoaded, usePaged } from "../api/use-request.ts";
import { moment, when } from "../i18n/format.ts";
import { named, t } from "../i18n/index.ts";
import TopBar from "../shell/TopBar.vue";
import Blank from "../ui/Blank.vue";
import ConfirmButton from "../ui/ConfirmButton.vue";
import Excerpt from "../ui/Excerpt.vue";
import Icon from "../ui/Icon.vue";
import Problem from "../ui/Problem.vue";
import SearchBox from "../ui/SearchBox.vue";
import Unloaded from "../ui/Unloaded.vue";

const enabled = session.value?.agent.memory;
const search = ref("");
const kind = ref("");
/** Empty for the caller's own. */
const userId = ref("");
const fresh = ref("");
const { value: users } = useLoaded(
  () => undefined,
  async () => (enabled && isOperator.value ? (await api.memoryUsers()).users : []),
);
const { list, error, reload, more } = usePaged(
  () => ({ search: search.value, kind: kind.value, userId: userId.value }),
  async (query) => (enabled ? api.memories(query) : { items: [] }),
);
const { busy, error: refusal, attempt } = useAction();

function change(work: () => Promise<unknown>): Promise<void> {
  return attempt(() => work().then(reload));
}

async function add(): Promise<void> {
  await change(() => api.remember(fresh.value.trim(), userId.value));
  if (!refusal.value) fresh.value = "";
}
</script>

<template>
  <TopBar :title="t.shell.memories" />
  <Blank v-if="!enabled" icon="memory" :title="t.memories.off" :lead="t.memories.offLead" />
  <div v-else class="scroll">
    <div class="column stack">
      <div class="row">
        <SearchBox v-model="search" :label="t.memories.search" />
        <select v-model="kind" class="input" :aria-label="t.memories.kind">
          <option value="">{{ t.memories.anyKind }}</option>
          <option v-for="(name, value) in t.memories.kinds" :key="value" :value="value">{{ name }}</option>
        </select>
        <select v-if="users?.length" v-model="userId" class="input" :aria-label="t.memories.user">
          <option value="">{{ t.memories.own }}</option>
          <option v-for="user in users" :key="user">{{ user }}</option>
        </select>
      </div>
      <Problem :error="refusal" />
      <div class="box">
        <form class="row" @submit.prevent="add">
          <input v-model="fresh" class="input grow" :placeholder="t.memories.newOne" :aria-label="t.memories.newOne">
          <button type="submit" class="button" :disabled="busy || !fresh.trim()">
            <Icon name="plus" />{{ t.memories.add }}
          </button>
        </form>
        <Unloaded v-if="!list || error" :error="error" @retry="reload" />
        <ul v-else-if="list.items.length > 0">
          <li v-for="memory in list.items" :key="memory.id" class="row">
            <div class="grow">
              <Excerpt :text="memory.text" />
              <div class="row wrap meta">
                <span>{{ named(t.memories.kinds, memory.kind) }}</span>
                <time :title="moment(memory.at)">{{ when(memory.at) }}</time>
                <span v-if="memory.topic">{{ memory.topic }}</span>
                <code v-if="memory.source" class="truncate">{{ memory.source }}</code>
                <span v-if="memory.tainted" class="tag" data-tone="taint"
                  ><Icon name="shield" :size="12" />{{ t.step.untrusted }}</span
                >
              </div>
            </div>
            <button
              v-if="memory.tainted && isOperator"
              type="button"
              class="button quiet"
              @click="change(() => api.trust(memory.id, userId))"
            >
              {{ t.memories.trust }}
            </button>
            <ConfirmButton
              :label="t.memories.forget"
              :confirm="t.memories.confirm"
              @confirmed="change(() => api.forget(memory.id, userId))"
            />
          </li>
        </ul>
        <Blank v-else-if="search || kind" icon="search" :title="t.memories.noMatch" />
        <Blank v-else icon="memory" :title="t.memories.none" :lead="t.memories.noneLead" />
      </div>
      <button v-if="list?.hasMore" type="button" class="button quiet" @click="more">{{ t.common.more }}</button>
    </div>
  </div>
</template>

<style scoped>
.column {
  --measure: 880px;
  gap: 12px;
  padding-block: 20px;
}
form {
  padding: 10px 14px;
  border-bottom: 1px solid var(--line);
  background: var(--sunken);
}
li {
  padding: 10px 8px 10px 14px;
}
li + li {
  border-top: 1px solid var(--line);
}
li .meta {
  column-gap: 12px;
  margin-top: 2px;
}
</style>
