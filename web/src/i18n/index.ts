import { computed } from "vue";
import type { Reason } from "../core.ts";
import { language } from "../preferences.ts";
import { en } from "./en.ts";
import { inChinese, type RUNTIME_ZH } from "./runtime-zh.ts";
import { zh } from "./zh.ts";

export const t = computed(() => (language.value === "en" ? en : zh));

export { named } from "./named.ts";

export interface Worded {
  readonly text: string;
  /** The sentence that `text` translates. It may quote a tool or a provider, so it stays within reach. */
  readonly recorded?: string;
}

/** One of the runtime's own messages, in the reader's language if its code is known. */
export function worded(kind: keyof typeof RUNTIME_ZH, { code, message, facts }: Reason): Worded {
  const text = language.value === "zh-CN" && inChinese(kind, code, facts);
  return text ? { text, recorded: message } : { text: message };
}
