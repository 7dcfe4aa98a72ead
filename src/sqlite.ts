export { sqliteMemory } from "./memory/sqlite.ts";
export { sqliteStore } from "./stores/sqlite/index.ts";
