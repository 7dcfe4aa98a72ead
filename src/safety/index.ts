export { flagInstructions } from "./flag.ts";
export { markMessage, neutralise, UNTRUSTED_TEXT_RULE } from "./mark.ts";
export { createRedactor, joinRedactors, type RedactionOptions, type Redactor } from "./redact.ts";
export { placeholdersIn, restore, Vault } from "./vault.ts";
