export { sqliteMemory } from "../memory/sqlite.ts";
export { sqliteStoreWithMemory as sqliteStore } from "../memory/sqlite-store.ts";
