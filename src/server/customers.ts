import { digest } from "./digest.ts";

// One key often stands for many people, whom an OpenAI client tells apart by `user`. Each is a user of their own, with
// their own threads and memories, under an id that starts with the caller's.

const SEPARATOR = "~user~";
const PLAIN_NAME = /^[^~\p{Cc}\p{Cs}]{1,64}$/u;

export function customerPrefix(callerId: string): string {
  return callerId + SEPARATOR;
}

export function customerId(callerId: string, name: string): string {
  return customerPrefix(callerId) + (PLAIN_NAME.test(name) ? name : `~${digest(32, name)}`);
}

/** The caller whose customer this user is, or else the user. */
export function callerIdOf(userId: string): string {
  const prefix = customerPrefix(userId);
  return prefix.slice(0, prefix.indexOf(SEPARATOR));
}
