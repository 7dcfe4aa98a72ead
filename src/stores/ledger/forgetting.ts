import { CUSTOMER_SEPARATOR } from "../../core/index.ts";
import { keyOf } from "../queries.ts";
import { type Charge, splitLabels } from "./charges.ts";

/** A user, and the customers whom they named. */
export function userAndCustomers(userId: string): { userId: string; orUserIdPrefix: string } {
  return { userId, orUserIdPrefix: userId + CUSTOMER_SEPARATOR };
}

/** Whose a deleted user's charges become: a customer's stay on their caller's bill, and others are nobody's. */
export function heirOf(userId: string): string | null {
  const end = userId.lastIndexOf(CUSTOMER_SEPARATOR);
  return end < 0 ? null : keyOf(userId.slice(0, end));
}

/** The labels of a charge that name its user, such as "ann" and "customer=ann". Each is between its line breaks. */
export function labelsNamingUser({ user_id, labels }: Pick<Charge, "user_id" | "labels">): string[] {
  const names = user_id === null ? [] : [user_id, user_id.split(CUSTOMER_SEPARATOR).at(-1)];
  return splitLabels(labels)
    .filter((label) => names.some((name) => label === name || label.endsWith(`=${name}`)))
    .map((label) => `\n${label}\n`);
}
