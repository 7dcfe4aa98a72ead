import type { Directive } from "vue";

/** `autofocus` works once a page; this works whenever the element appears. */
export const vFocus: Directive<HTMLElement> = { mounted: (element): void => element.focus() };

/** Safari ends the composition first, and then reports the Enter that ended it with this key code. */
const IME_KEY_CODE = 229;

/** An Enter that neither asks for a new line nor picks a candidate in an input method. */
export function isSendKey(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== IME_KEY_CODE;
}
