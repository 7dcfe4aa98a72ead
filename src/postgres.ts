export { postgresMemory } from "./memory/postgres.ts";
export { postgresStore } from "./stores/postgres/index.ts";
