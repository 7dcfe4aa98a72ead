import type { Reason } from "../model.ts";
import type { Asking } from "../state.ts";

/** The failure with which each model was given up, in the order in which they were tried. */
export function givenUp(failures: Asking["failures"]): Asking["failures"] {
  return failures.filter(({ retryInMs }) => retryInMs === undefined);
}

/** Why a step has no reply. The code is that of the last model. */
export function reasonOfFailures(failures: Asking["failures"]): Reason {
  const final = givenUp(failures);
  const { reason = { code: "error", message: "There is no model to ask." } } = final.at(-1) ?? {};
  if (final.length < 2) return reason;
  const causes = final.map(({ model, reason: { message } }) => `${model}: ${message}`).join(" | ");
  const facts = { models: final.map(({ model, reason: { code } }) => ({ model, code })) };
  return { code: reason.code, message: `Every model failed. ${causes}`, facts };
}
