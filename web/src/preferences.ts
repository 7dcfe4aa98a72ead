import { type Ref, ref, watch, watchEffect } from "vue";

/** A choice that outlives the tab. Until one is made, the first option holds. */
function remembered<Value extends string>(name: string, options: readonly [Value, ...Value[]]): Ref<Value> {
  const key = `glassloop.${name}`;
  const choice = ref(options.find((option) => option === localStorage.getItem(key)) ?? options[0]) as Ref<Value>;
  watch(choice, (value) => localStorage.setItem(key, value));
  return choice;
}

export const language = remembered<"en" | "zh-CN">(
  "language",
  navigator.language.startsWith("zh") ? ["zh-CN", "en"] : ["en", "zh-CN"],
);
export const theme = remembered("theme", ["system", "light", "dark"]);

watchEffect(() => {
  document.documentElement.lang = language.value;
  document.documentElement.dataset.theme = theme.value;
});
