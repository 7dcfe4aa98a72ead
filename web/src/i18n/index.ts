import { computed } from "vue";
import { language } from "../preferences.ts";
import { en } from "./en.ts";
import { zh } from "./zh.ts";

export const t = computed(() => (language.value === "en" ? en : zh));

export { named } from "./named.ts";
