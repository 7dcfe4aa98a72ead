<script setup lang="ts">
import { ref } from "vue";
import { reports } from "../api/reports.ts";
import { useLoaded } from "../api/use-request.ts";
import GroupRow from "../findings/GroupRow.vue";
import { count, moment } from "../i18n/format.ts";
import { t } from "../i18n/index.ts";
import TopBar from "../shell/TopBar.vue";
import Blank from "../ui/Blank.vue";
import Unloaded from "../ui/Unloaded.vue";

const limit = ref(1000);
const label = ref("");
const {
  value: survey,
  error,
  reload,
} = useLoaded(
  () => [limit.value, label.value],
  () => reports.findings({ limit: limit.value, label: label.value }),
);
</script>

<template>
  <TopBar :title="t.findings.title" />
  <div class="scroll">
    <div class="column stack sheet">
      <div class="row wrap">
        <select v-model="limit" class="input" :aria-label="t.shell.runs">
          <option v-for="runs in [100, 1000, 10_000]" :key="runs" :value="runs">
            {{ t.findings.newest(count(runs)) }}
          </option>
        </select>
        <input v-model.lazy.trim="label" class="input" :placeholder="t.findings.label" :aria-label="t.findings.label">
      </div>
      <Unloaded v-if="!survey || error" :error="error" @retry="reload" />
      <Blank v-else-if="survey.runs === 0" icon="search" :title="t.findings.empty" />
      <template v-else>
        <h2>
          {{ t.findings.summary(count(survey.flagged), count(survey.runs), moment(survey.periods[0]?.from ?? 0)) }}
        </h2>
        <div v-if="survey.groups.length > 0" class="box">
          <GroupRow
            v-for="group in survey.groups.slice(0, 200)"
            :key="`${group.code} ${group.subject}`"
            :group="group"
            :survey="survey"
          />
        </div>
        <p v-else class="muted">{{ t.diagnosis.clean }}</p>
      </template>
      <p v-if="survey?.unreadable.length" class="meta">{{ t.findings.unreadable(survey.unreadable.length) }}</p>
    </div>
  </div>
</template>

<style scoped>
.input {
  width: auto;
}
</style>
