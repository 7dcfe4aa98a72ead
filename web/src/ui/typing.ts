import type { Directive } from "vue";

/** `autofocus` works once a page; this works whenever the element appears. On a form, its first field takes it. */
export const vFocus: Directive<HTMLElement, boolean | undefined> = {
  mounted(element, { value = true }): void {
    if (value) (element.querySelector<HTMLElement>("textarea, select") ?? element).focus();
  },
};

/** Safari ends the composition first, and then reports the Enter that ended it with this key code. */
const IME_KEY_CODE = 229;

/** An Enter that neither asks for a new line nor picks a candidate in an input method. */
export function isSendKey(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== IME_KEY_CODE;
}

/** By the second click of a double click, another button may lie under the pointer. */
export function dropRepeatedClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}
