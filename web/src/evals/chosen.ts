import { shallowRef, watch } from "vue";
import { token } from "../api/http.ts";
import type { ResultsSource } from "../api/reports.ts";

// They outlive the view, so that a person who opens a trial's run comes back to the same comparison.
export const results = shallowRef<ResultsSource>();
export const baseline = shallowRef<ResultsSource>();

watch(token, () => {
  [results.value, baseline.value] = [undefined, undefined];
});
