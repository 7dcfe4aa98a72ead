// One key often stands for many people, each a user whose id starts with the caller's. A caller can name any number
// of them, so turns and limits go by the caller.

import { CUSTOMER_SEPARATOR } from "../core/index.ts";

export function customerPrefix(callerId: string): string {
  return callerId + CUSTOMER_SEPARATOR;
}

/** The caller whose customer this user is, or else the user. */
export function callerIdOf(userId: string): string {
  const prefix = customerPrefix(userId);
  return prefix.slice(0, prefix.indexOf(CUSTOMER_SEPARATOR));
}
