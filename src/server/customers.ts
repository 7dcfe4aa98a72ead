import { customerPrefix } from "../dispatch/callers.ts";
import { digest } from "./digest.ts";

const PLAIN_NAME = /^[^~\p{Cc}\p{Cs}]{1,64}$/u;

/** The user id of one of the people behind a key, whom an OpenAI client tells apart by `user`. */
export function customerId(callerId: string, name: string): string {
  return customerPrefix(callerId) + (PLAIN_NAME.test(name) ? name : `~${digest(32, name)}`);
}
