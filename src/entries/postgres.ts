export { postgresMemory } from "../memory/postgres.ts";
export { postgresStoreWithMemory as postgresStore } from "../memory/postgres-store.ts";
