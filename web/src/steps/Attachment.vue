<script setup lang="ts">
import { client } from "../api/http.ts";
import { useAction, useLoaded } from "../api/use-request.ts";
import { dataUrlOf, IMAGE_TYPES } from "../chat/files.ts";
import type { Attachment } from "../core.ts";
import { size } from "../i18n/format.ts";
import { revealed } from "../text/values.ts";
import Icon from "../ui/Icon.vue";
import Problem from "../ui/Problem.vue";

/** The server leaves the bytes out of events, and tells their number. */
const { runId, callId, index, file } = defineProps<{
  runId: string;
  callId: string;
  index: number;
  file: Attachment & { readonly bytes?: number };
}>();
const REVOKE_MS = 60_000;
const read = async (type: string): Promise<Blob> => new Blob([await client.attachment(runId, callId, index)], { type });
const { value: picture, error: unseen } = useLoaded(
  () => `${runId} ${callId}`,
  async () => (IMAGE_TYPES.includes(file.mediaType) ? dataUrlOf(await read(file.mediaType)) : undefined),
);
const { busy, error, attempt } = useAction();

async function save(): Promise<void> {
  // Without its own type, so that a tool's HTML or SVG can never open as a page of this origin.
  const href = URL.createObjectURL(await read("application/octet-stream"));
  Object.assign(document.createElement("a"), { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_MS);
}
</script>

<template>
  <img v-if="picture" :src="picture" :alt="file.name">
  <button type="button" class="row link" :disabled="busy" @click="attempt(save)">
    <Icon name="down" :size="12" /><span class="truncate">{{ revealed(file.name) }}</span>
    <span v-if="file.bytes !== undefined" class="fixed">{{ size(file.bytes) }}</span>
  </button>
  <Problem :error="error ?? unseen" />
</template>

<style scoped>
img {
  align-self: start;
  max-width: 100%;
  max-height: 260px;
  border: 1px solid var(--line);
  border-radius: var(--radius);
  object-fit: contain;
}
.link {
  gap: 6px;
}
</style>
