export { decryptSecrets, encryptSecrets } from "./encrypt.ts";
export { flagInstructions } from "./flag.ts";
export { isLarge } from "./in-turns.ts";
export { Marking, newMarker, UNTRUSTED_TEXT_RULE } from "./mark.ts";
export { createRedactor, joinRedactors, type RedactionOptions, type Redactor } from "./redact.ts";
export { StreamScrubber } from "./scrub-stream.ts";
export { type Destination, placeholdersIn, type Restorer, restore, type Span, Vault } from "./vault.ts";
