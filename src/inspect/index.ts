export { diagnose } from "./diagnosis/diagnose.ts";
export type { Diagnosis, Finding, FindingCode, FindingFacts } from "./diagnosis/types.ts";
export { type ForkOptions, fork } from "./fork/fork.ts";
export { agentFor } from "./fork/overrides.ts";
export { requestAt, type SentRequest } from "./request-at.ts";
